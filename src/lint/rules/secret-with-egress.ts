import { targetOf } from "../../envelope/request.js";
import { formatHost, type Host } from "../../envelope/target.js";
import { listed } from "../../finding/words.js";
import type { Rule } from "../rule.js";
import { isOwnSecret, isSharedHost } from "../shared-hosts.js";

const MOST_RELATED = 5;

export const secretWithEgress: Rule = {
  id: "secret-with-egress",
  category: "access",
  severity: "warning",
  summary:
    "No secret is readable in a sandbox that has open egress or can reach a multi-tenant host, even one that has request rules.",
  why: "Allowing a shared host allows every tenant on it, so the sandbox can upload the secret to a stranger's bucket or account. A service's own token, such as GH_TOKEN with api.github.com, is not reported.",
  help: "Move the secret to brokeredSecrets, so that the sandbox cannot read it. Or name a host of your own, such as BUCKET.storage.googleapis.com, or do the two jobs in separate sandboxes.",
  yieldsTo: ["egress-everything"],

  *template({ granted, envelope }) {
    const slots = envelope.get("secretSlots").givenItems();
    const seen = new Set<string>();
    for (const { grant, at } of slots.length > 0 ? granted : []) {
      if (grant.kind !== "egress" && grant.kind !== "request") continue;
      const { host } = grant.kind === "egress" ? grant.target : targetOf(grant);
      const name = formatHost(host);
      if (seen.has(name) || !(host.kind === "anywhere" || isSharedHost(host))) continue;
      seen.add(name);
      const exposed = slots.filter(({ value }) => !isOwnSecret(host, value));
      if (exposed.length === 0) continue;
      yield {
        at,
        subject: `egress:${name}`,
        message: `${listed(exposed.map(({ value }) => value))} can be sent to ${recipientOf(host, grant.kind)}`,
        related: exposed
          .slice(0, MOST_RELATED)
          .map(({ place }) => ({ at: place, message: "this secret is readable inside" })),
      };
    }
  },
};

function recipientOf(host: Host, kind: "egress" | "request"): string {
  if (host.kind === "anywhere") return "any host";
  const tenants = `any tenant of ${formatHost(host)}`;
  return kind === "egress" ? tenants : `${tenants} that its request rules reach`;
}
