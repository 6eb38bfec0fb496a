import { holdsSecret } from "../../finding/secrets.js";
import { quote } from "../../finding/words.js";
import type { Rule } from "../rule.js";
import { providerOf } from "./secret-provider-key.js";

export const secretInEnv: Rule = {
  id: "secret-in-env",
  category: "access",
  severity: "error",
  summary:
    "`env` has no secret-like name, unless it holds a switch or a number, and none that is a secret slot or brokered.",
  why: "`env` is plain text that needs no gate, and providers show it in their dashboards and logs.",
  help: "Move the name to brokeredSecrets or secretSlots. If it is no secret, waive this with the name as the subject.",
  yieldsTo: ["secret-value"],

  *template({ fields, envelope, brokered }) {
    const slots = new Set(envelope.get("secretSlots").value);
    const brokeredNames = new Set(brokered.map(({ name }) => name.value));
    for (const [name, variable] of fields.get("env").entries()) {
      const isDeclared = slots.has(name) || brokeredNames.has(name);
      if (variable.isUnreadable || !(isDeclared || holdsSecret(name, variable.value))) continue;
      yield {
        at: variable.place,
        subject: name,
        message: `${quote(name)} is a secret's name, but it is set in env`,
        help: brokeredNames.has(name)
          ? "Remove it from env: a brokered secret is given a placeholder."
          : helpFor(name, slots),
      };
    }
  },
};

/** For a name that the usual advice would only turn into another finding. */
function helpFor(name: string, slots: ReadonlySet<string>): string | undefined {
  if (slots.has(name)) return "Remove it from env: its slot gives it a value.";
  if (providerOf(name)) return "Remove it, and keep the key with the caller, outside the sandbox.";
  if (/[.-]/.test(name))
    return `A slot's name has no . or -, so put ${name.replace(/[.-]/g, "_")} in secretSlots instead. If it is no secret, waive this with the name as the subject.`;
  return undefined;
}
