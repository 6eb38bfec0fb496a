import { quote } from "../../finding/words.js";
import { RUNTIMES } from "../../runtimes/index.js";
import { checkOptions } from "../../runtimes/options.js";
import type { Rule } from "../rule.js";

export const runtimeOption: Rule = {
  id: "runtime-option",
  category: "form",
  severity: "error",
  locked: true,
  summary: "`runtimeOptions` holds only options that the runtime has.",
  why: "An option that went to the provider unchecked could bypass the limits in `trustEnvelope`.",
  help: "Remove the option.",

  *template(template) {
    const { fields } = template;
    const runtime = fields.get("runtime").value;
    const checked = runtime && checkOptions(template, RUNTIMES[runtime]);
    if (checked) return yield* checked.problems;
    for (const [name, { key }] of runtime ? fields.get("runtimeOptions").entries() : []) {
      yield {
        at: key,
        subject: name,
        message: `the ${runtime} runtime has no option ${quote(name)}`,
      };
    }
  },
};
