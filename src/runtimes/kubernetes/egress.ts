import { formatHost, formatTarget, type Port, type Target } from "../../envelope/target.js";
import { enforced, type FieldEnforcement, partial, unsupported } from "../runtime.js";
import { cidrOf, coverageOf, grantOf } from "../support/cloud/targets.js";
import { CILIUM_WITH_DEEP_WILDCARDS, CLUSTER_DNS } from "./facts.js";
import type { CiliumRule, EgressRule, Filled, NameMatch, Peer, PolicyPort } from "./manifests.js";

export interface EgressPlan {
  readonly rules: readonly EgressRule[];
  readonly ciliumRules: readonly CiliumRule[];
  readonly enforcement: FieldEnforcement;
}

const NOT_PUBLIC = [
  ...["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8"],
  ...["169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16", "224.0.0.0/3"],
];

const PUBLIC_PEERS: Filled<Peer> = [
  { ipBlock: { cidr: "0.0.0.0/0", except: NOT_PUBLIC } },
  { ipBlock: { cidr: "2000::/3" } },
];

const ANY_LOOKUP: EgressRule = {
  to: [
    {
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": CLUSTER_DNS.namespace } },
      podSelector: { matchLabels: CLUSTER_DNS.labels },
    },
  ],
  ports: [{ protocol: "UDP", port: 53 }, tcp(53)],
};

export function tcp(port: number): PolicyPort {
  return { protocol: "TCP", port };
}

export function planEgress(targets: readonly Target[], hasCilium: boolean): EgressPlan {
  const open = targets.filter(({ host }) => host.kind === "anywhere");
  const isOpen = coverageOf(open);
  const names = targets.filter((target) => "name" in target.host && !isOpen(target));
  // Without Cilium the plan is refused, unless its gap is accepted, and that grants `egress:*`.
  const openPorts = new Set([...open, ...(hasCilium ? [] : names)].map(({ port }) => port));
  const rules = [
    ...targets.flatMap(({ host, port }) =>
      host.kind === "range" ? ruleTo([{ ipBlock: { cidr: cidrOf(host.range) } }], port) : [],
    ),
    ...[...openPorts].map((port) => ruleTo(PUBLIC_PEERS, port)),
    ...(openPorts.size > 0 ? [ANY_LOOKUP] : []),
  ];
  return {
    rules,
    ciliumRules: hasCilium && names.length > 0 ? ciliumRulesFor(names, open.length > 0) : [],
    enforcement: enforcementOf(targets, names, hasCilium),
  };
}

function portsOf(port: Port): Filled<PolicyPort> | undefined {
  if (port === "any") return undefined;
  return port === "web" ? [tcp(80), tcp(443)] : [tcp(port)];
}

function ruleTo(to: Filled<Peer>, port: Port): EgressRule {
  const ports = portsOf(port);
  return { to, ...(ports && { ports }) };
}

function matchOf({ host }: Target): NameMatch {
  const text = formatHost(host);
  return host.kind === "subdomains" ? { matchPattern: `*${text}` } : { matchName: text };
}

/** Cilium learns a name's addresses from the lookups that it passes on. */
function ciliumRulesFor(names: readonly Target[], mayLookUpAny: boolean): CiliumRule[] {
  const dns = mayLookUpAny ? [{ matchPattern: "*" }] : names.map(matchOf);
  const resolver = { "io.kubernetes.pod.namespace": CLUSTER_DNS.namespace, ...CLUSTER_DNS.labels };
  const lookups: CiliumRule = {
    toEndpoints: [{ matchLabels: resolver }],
    toPorts: [{ ports: [{ port: "53", protocol: "ANY" }], rules: { dns } }],
  };
  const connections = names.map((target): CiliumRule => {
    const ports = portsOf(target.port)?.map(
      ({ port }) => ({ port: String(port), protocol: "TCP" }) as const,
    );
    return { toFQDNs: [matchOf(target)], ...(ports && { toPorts: [{ ports }] }) };
  });
  return [lookups, ...connections];
}

function enforcementOf(
  targets: readonly Target[],
  names: readonly Target[],
  hasCilium: boolean,
): FieldEnforcement {
  const [name] = names;
  if (!name) {
    const denied = targets.length > 0 ? "all other egress" : "all egress, DNS included";
    return enforced(
      `a NetworkPolicy denies ${denied}; that depends on the cluster's network plugin, which boot tests`,
    );
  }
  if (!hasCilium) {
    return unsupported(
      `${formatTarget(name)}: a NetworkPolicy cannot name a host, so its ports would be open to every public address; set runtimeOptions.cilium if the cluster runs Cilium`,
      grantOf(name),
    );
  }
  const how =
    "Cilium allows only the addresses that an allowed name resolves to; that depends on the cluster, which boot tests";
  return names.some(({ host }) => host.kind === "subdomains")
    ? partial(
        `${how}; before Cilium ${CILIUM_WITH_DEEP_WILDCARDS} a wildcard may reach only one label deep`,
      )
    : enforced(how);
}
