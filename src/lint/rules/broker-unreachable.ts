import { Bound } from "../../envelope/bound.js";
import { Invalid } from "../../envelope/invalid.js";
import { formatSite, targetOf } from "../../envelope/request.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { valid } from "../../registry/requests.js";
import type { Template } from "../../registry/template.js";
import type { Rule } from "../rule.js";

export const brokerUnreachable: Rule = {
  id: "broker-unreachable",
  category: "access",
  severity: "error",
  summary: "The sandbox can reach each host of a brokered secret.",
  why: "Brokering opens no host, so the secret would never be used. Often the name or the port is misspelt.",
  help: "Allow the host in allowedRequests or allowedEgressDomains, or take it out of brokeredSecrets.",
  yieldsTo: ["egress-local-target", "secret-value"],

  *template(template) {
    const { brokered, requests, requested, envelope } = template;
    if (brokered.length === 0 || isEgressInDoubt(template)) return;
    const allowed = new Bound(grantsOf(requested));
    const ruled = new Set(
      valid(requests.map(({ site }) => site)).map(({ value }) => formatSite(value)),
    );
    const why = envelope.get("allowNetworkEgress").value ? "nothing allows it" : "egress is off";
    for (const { name, sites } of brokered) {
      for (const { field, value: site } of valid(sites)) {
        const host = formatSite(site);
        if (ruled.has(host) || allowed.covers({ kind: "egress", target: targetOf(site) })) continue;
        yield {
          at: field.place,
          subject: host,
          message: `${name.value} is for ${host}, which the sandbox cannot reach: ${why}`,
        };
      }
    }
  },
};

/** An entry that is faulty or switched off has a finding of its own, and may be meant for the host. */
function isEgressInDoubt({ envelope, egress, requests }: Template): boolean {
  const allow = envelope.get("allowNetworkEgress");
  const lists = [envelope.get("allowedEgressDomains"), envelope.get("allowedRequests")];
  if (!allow.isGiven() || lists.some((list) => !list.isAbsent && !list.isGiven())) return true;
  const hosts = [...egress.map(({ target }) => target), ...requests.map(({ site }) => site.value)];
  return hosts.some((host) => !allow.value || host instanceof Invalid);
}
