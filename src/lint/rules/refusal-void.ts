import { Bound } from "../../envelope/bound.js";
import { Invalid } from "../../envelope/invalid.js";
import { quote } from "../../finding/words.js";
import { readTargets } from "../../registry/access.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Rule } from "../rule.js";

export const refusalVoid: Rule = {
  id: "refusal-void",
  category: "form",
  severity: "warning",
  summary: "No host in `expectedRefusals` is one that the template allows.",
  why: "The entry looks as if it blocks the host, but it blocks nothing.",
  help: "To refuse the host, take it out of what the allowlist covers. Otherwise remove this entry.",
  yieldsTo: ["refusal-invalid-entry", "secret-value"],

  *template({ fields, requested }) {
    const expected = readTargets(fields.get("expectedRefusals"));
    if (expected.length === 0) return;
    const grants = grantsOf(requested);
    const command = new Bound(grants);
    const setup = new Bound(grants.filter(({ kind }) => kind === "setup"));
    for (const { field, target } of expected) {
      if (target instanceof Invalid || !command.covers({ kind: "egress", target })) continue;
      // Set-up is refused the command's hosts.
      if (!fields.get("setup").isAbsent && !setup.covers({ kind: "setup", target })) continue;
      yield {
        at: field.place,
        subject: field.value,
        message: `${quote(field.value)} is allowed, so it is never refused`,
      };
    }
  },
};
