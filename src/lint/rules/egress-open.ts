import { formatGrant } from "../../envelope/grant.js";
import type { Rule } from "../rule.js";

export const egressOpen: Rule = {
  id: "egress-open",
  category: "access",
  severity: "warning",
  summary: "Egress is limited to a list of hosts.",
  why: "With egress on and both lists empty, code in the sandbox can send whatever it reads to anyone.",
  help: "List the hosts that are needed in allowedEgressDomains, or the requests in allowedRequests. If the runtime has no allowlist, turn egress off or waive this.",
  yieldsTo: ["egress-everything"],

  *template({ requested }) {
    // An accepted gap opens egress too, but it already comes with a reason and a gate.
    const open = requested.find(({ grant }) => formatGrant(grant) === "egress:*");
    if (open) yield { at: open.at, grants: [open.grant], message: "egress is open to every host" };
  },
};
