import { Invalid } from "../../envelope/invalid.js";
import { quote } from "../../finding/words.js";
import type { Rule } from "../rule.js";

export const egressInvalidEntry: Rule = {
  id: "egress-invalid-entry",
  category: "access",
  severity: "error",
  summary: "Each allowlist entry is a host, not a URL, a path or a pattern.",
  why: "Providers accept such entries and match nothing with them. Cutting one down to its host would grant more than was written.",
  help: "Write a name, *.name, an address or a CIDR range, with an optional :PORT. To allow only some paths of a host, use allowedRequests.",
  yieldsTo: ["secret-value"],

  *template({ egress, setupEgress }) {
    for (const { field, target } of [...egress, ...setupEgress]) {
      if (target instanceof Invalid)
        yield {
          at: field.place,
          subject: field.value,
          message: `${quote(field.value)} ${target.reason}`,
        };
    }
  },
};
