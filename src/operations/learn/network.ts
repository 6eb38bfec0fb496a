import { Bound } from "../../envelope/bound.js";
import { formatGrant, type Grant } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import { formatSite, targetOf } from "../../envelope/request.js";
import { formatTarget } from "../../envelope/target.js";
import type { AllowedRequest, BrokeredSecret, TrustEnvelope } from "../../generated/types.js";
import { valid } from "../../registry/requests.js";
import type { Template } from "../../registry/template.js";

/** All that says where the command may connect, opened for what was `used` and nothing else. */
export function networkFields(
  source: Template,
  used: readonly Grant[],
  isAllowed: (grant: Grant) => boolean,
): TrustEnvelope {
  const allowedEgressDomains = hostList(used, "egress");
  const rules = needed(used).filter((grant) => grant.kind === "request");
  const open = new Bound(used.filter(({ kind }) => kind === "egress"));
  const ruled = new Set(rules.map(formatSite));
  const brokeredSecrets = source.brokered.flatMap(({ field, name, sites, header }) => {
    const hosts = valid(sites).filter(
      ({ value: site }) =>
        (ruled.has(formatSite(site)) || open.covers({ kind: "egress", target: targetOf(site) })) &&
        !(header.value instanceof Invalid) &&
        isAllowed({ kind: "broker", name: name.value, to: { ...site, header: header.value } }),
    );
    const entry = field.unmaskedValue as BrokeredSecret;
    return hosts.length > 0 ? { ...entry, hosts: hosts.map(({ value }) => formatSite(value)) } : [];
  });
  return {
    // With both lists empty, egress that is on would mean anywhere.
    allowNetworkEgress: allowedEgressDomains !== undefined || rules.length > 0,
    allowedEgressDomains,
    allowedRequests: unlessEmpty(ruleList(rules)),
    brokeredSecrets: unlessEmpty(brokeredSecrets),
  };
}

export const unlessEmpty = <T>(items: T[]) => (items.length > 0 ? items : undefined);

/** A host with no port means 80 and 443, so it is written that way only if it has both. */
export function hostList(grants: readonly Grant[], kind: "egress" | "setup") {
  const targets = needed(grants.filter((grant) => grant.kind === kind)).flatMap((grant) =>
    "target" in grant ? grant.target : [],
  );
  const all = new Set(targets.map(formatTarget));
  const entries = targets.map(({ host, port }) => {
    const hasBoth = [80, 443].every((each) => all.has(formatTarget({ host, port: each })));
    const isWeb = hasBoth && (port === 80 || port === 443) && host.kind !== "anywhere";
    return formatTarget({ host, port: isWeb ? "web" : port });
  });
  return unlessEmpty([...new Set(entries)].sort());
}

/** Each once, in order, and none that another covers. A rule for a host that is open would be void. */
function needed(grants: readonly Grant[]): Grant[] {
  const all = new Bound(grants);
  return [...new Map(grants.map((grant) => [formatGrant(grant), grant]))]
    .filter(([text, grant]) => all.covering(grant).every((other) => formatGrant(other) === text))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, grant]) => grant);
}

/** A rule allows each of its methods on each of its paths, so only methods with the same paths share one. */
function ruleList(rules: readonly Extract<Grant, { kind: "request" }>[]): AllowedRequest[] {
  const byMethod = new Map<string, { host: string; method: string; paths: string[] }>();
  for (const { method, path, ...site } of rules) {
    const host = formatSite(site);
    const entry = byMethod.get(`${method} ${host}`) ?? { host, method, paths: [] };
    entry.paths.push(path);
    byMethod.set(`${method} ${host}`, entry);
  }
  const byPaths = new Map<string, AllowedRequest>();
  for (const { host, method, paths } of byMethod.values()) {
    const key = [host, ...paths].join(" ");
    byPaths.set(key, { host, methods: [...(byPaths.get(key)?.methods ?? []), method], paths });
  }
  return [...byPaths.values()];
}
