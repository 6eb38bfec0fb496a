import { quote } from "../../finding/words.js";
import type { Rule } from "../rule.js";

/** `${name}`, `$(command)`, `$NAME`, or `$name` at the start of a word. */
const EXPANSION =
  /(?<![$\\])\$(?:\{[A-Za-z_][^{}]{0,127}\}|\([^()]{1,128}\)|[A-Z_][A-Z\d_]{1,127}\b)|(?<![\w$\\])\$[A-Za-z_]\w{0,127}/;

/** Whatever reads these expands them: the shell its prompts and start-up files, the loader $ORIGIN. */
const EXPANDED_LATER = /^(?:PS[0-4]|PROMPT(?:_COMMAND)?|(?:BASH_)?ENV)$/;
const OF_THE_LOADER = /\$\{?(?:ORIGIN|LIB|PLATFORM)\b\}?/g;

export const envNotExpanded: Rule = {
  id: "env-not-expanded",
  category: "form",
  severity: "warning",
  summary: "A value in `env` refers to no other variable.",
  why: "Values are passed as they are written. With `PATH: /opt/bin:$PATH`, the sandbox finds no program outside /opt/bin.",
  help: "Write the value out in full. If the program expands it itself, waive this with the name as the subject.",
  yieldsTo: ["secret-in-env", "secret-value"],

  *template({ fields }) {
    for (const [name, variable] of fields.get("env").entries()) {
      if (!variable.isGiven() || EXPANDED_LATER.test(name)) continue;
      const { value } = variable;
      const [found] =
        EXPANSION.exec(name.startsWith("LD_") ? value.replace(OF_THE_LOADER, "") : value) ?? [];
      if (!found) continue;
      yield {
        at: variable.place,
        subject: name,
        message: `${quote(found)} in ${name} is not expanded, so the sandbox gets it as it is written`,
      };
    }
  },
};
