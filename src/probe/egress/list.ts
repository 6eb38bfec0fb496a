import { Bound } from "../../envelope/bound.js";
import { formatSite, type Site, targetOf } from "../../envelope/request.js";
import { formatHost, formatTarget, type Target } from "../../envelope/target.js";
import type { Spec } from "../../runtimes/spec.js";

export type EgressProbe = { readonly check: string; readonly declared: string } & (
  | { readonly kind: "allow"; readonly target: Target }
  | { readonly kind: "closed"; readonly targets: readonly Target[] }
  | { readonly kind: "open" | "name" | "address" | "port" | "dns" | "ipv6" }
);

export function listEgressProbes(spec: Spec): { check: string; declared: string }[] {
  return egressProbes(spec).map(({ check, declared }) => ({ check, declared }));
}

const distinct = (sites: readonly Site[]) => [
  ...new Map(sites.map(({ host, port }) => [formatSite({ host, port }), { host, port }])).values(),
];

/** Those of the sites that none of the targets covers. */
function beyond(targets: readonly Target[], sites: readonly Site[]): Target[] {
  const granted = new Bound(targets.map((target) => ({ kind: "egress", target })));
  return distinct(sites)
    .map(targetOf)
    .filter((target) => !granted.covers({ kind: "egress", target }));
}

/** All that a connection may be made to. A host with request rules is reachable on their port. */
export const reachable = ({ egress, requests }: Spec): Target[] => [
  ...egress,
  ...beyond(egress, requests),
];

export const decrypted = ({ requests, brokered }: Spec) => distinct([...requests, ...brokered]);

export function egressProbes(spec: Spec): EgressProbe[] {
  const egress = reachable(spec);
  const probe = (
    kind: Exclude<EgressProbe["kind"], "allow" | "closed">,
    declared: string,
  ): EgressProbe => ({
    kind,
    check: `egress:${kind}`,
    declared,
  });
  const hosts = egress.filter(isOneHost);
  const open = egress.filter(({ host }) => host.kind === "anywhere");
  // A host that only a wildcard allows is tried all the same, if it gets a secret.
  const allowed = [...hosts, ...beyond(hosts, decrypted(spec))].map(
    (target): EgressProbe => ({
      kind: "allow",
      target,
      check: `egress:allow:${formatTarget(target)}`,
      declared: "answers",
    }),
  );
  const hasEveryPort = ({ host }: Target) =>
    egress.some(
      (other) => other.port === "any" && ["*", formatHost(host)].includes(formatHost(other.host)),
    );
  const port = [...hosts, ...open].every(hasEveryPort) ? [] : [probe("port", "no other port")];
  if (open.length > 0) return [...allowed, probe("open", "any public host"), ...port];
  const no = egress.length > 0 ? "no other" : "no";
  return [
    ...allowed,
    probe("name", `${no} name`),
    probe("address", `${no} IPv4 address`),
    ...port,
    probe("dns", `${no} name resolves`),
    probe("ipv6", `${no} IPv6 address`),
  ];
}

/** A wildcard or a range has no host to try. */
export function isOneHost({ host }: Target): boolean {
  return host.kind === "name" || (host.kind === "range" && host.range.prefix === host.range.bits);
}
