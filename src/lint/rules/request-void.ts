import { Bound } from "../../envelope/bound.js";
import { formatGrant } from "../../envelope/grant.js";
import { formatSite, targetOf } from "../../envelope/request.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { valid } from "../../registry/requests.js";
import type { Rule } from "../rule.js";

export const requestVoid: Rule = {
  id: "request-void",
  category: "access",
  severity: "error",
  locked: true,
  summary: "The allowlist does not cover the host and port of a request rule.",
  why: "The allowlist lets every request through, so the rule reads like a limit and limits nothing.",
  help: "Take the host out of allowedEgressDomains, which for a wildcard means listing the other hosts. If the whole host is needed, remove the rule.",

  *template({ requests, requested }) {
    if (requests.length === 0) return;
    const entries = requested.filter(({ grant }) => grant.kind === "egress");
    const allowlist = new Bound(grantsOf(entries));
    const places = new Map(entries.map(({ grant, at }) => [grant, at]));
    for (const { field, value: site } of valid(requests.map((entry) => entry.site))) {
      const [whole] = allowlist.covering({ kind: "egress", target: targetOf(site) });
      const at = whole && places.get(whole);
      if (!at) continue;
      yield {
        at: field.place,
        subject: formatSite(site),
        message: `the rule for ${formatSite(site)} limits nothing, since ${formatGrant(whole)} allows every request`,
        related: [{ at, message: "this allows the whole host" }],
      };
    }
  },
};
