import { PRIVATE_ADDRESSES } from "../../envelope/address.js";
import { quote } from "../../finding/words.js";
import { allowedTargets } from "../egress-entries.js";
import type { Rule } from "../rule.js";

export const egressPrivateAddress: Rule = {
  id: "egress-private-address",
  category: "access",
  severity: "warning",
  summary: "An allowlist names no private address.",
  why: "Services on a private network often trust whoever can reach them, and the same address is another machine on each network.",
  help: "Allow the one address and port that is needed, and waive this with the reason.",
  yieldsTo: ["egress-everything", "egress-local-target"],

  *template(template) {
    for (const { field, interval, grants } of allowedTargets(template)) {
      if (!interval || !PRIVATE_ADDRESSES.overlaps(interval)) continue;
      yield {
        at: field.place,
        grants,
        message: `${quote(field.value)} reaches a private network`,
      };
    }
  },
};
