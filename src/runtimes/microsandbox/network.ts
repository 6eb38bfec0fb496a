import type { Destination, NetworkPolicy, Rule } from "microsandbox";
import { formatRange } from "../../envelope/address.js";
import { formatTarget, type Port, type Target } from "../../envelope/target.js";
import { enforced, type FieldEnforcement, unsupported } from "../runtime.js";
import type { Spec } from "../spec.js";
import { grantOf } from "../support/cloud/targets.js";

/** The gateway's resolver, for every name. Without this, only a name that a rule allows resolves. */
const ANY_LOOKUP: Rule = {
  ...allow({ kind: "group", group: "host" }, 53),
  protocols: ["udp", "tcp"],
};

/** Null means no network at all. The SDK's default is the open internet. */
export function planNetwork({ egress, ingressPorts }: Spec): {
  policy: NetworkPolicy | null;
  enforcement: FieldEnforcement;
} {
  const refused = egress.find(({ host }) => host.kind === "subdomains" && !host.name.includes("."));
  const rules: Rule[] = [
    ...egress.flatMap(plainRules),
    ...wildcardRules(egress),
    ...ingressPorts.map(
      (port): Rule => ({ ...allow({ kind: "any" }, port), direction: "ingress" }),
    ),
  ];
  return {
    policy: rules.length > 0 ? { defaultEgress: "deny", defaultIngress: "deny", rules } : null,
    enforcement: refused
      ? unsupported(
          `${formatTarget(refused)}: microsandbox refuses a suffix of one label`,
          grantOf(refused),
        )
      : enforced(
          egress.length === 0
            ? "all egress is denied outside the VM, DNS included"
            : "TCP is filtered outside the VM by port and address; a name stands for the addresses that it resolved to, and must match SNI where there is one",
        ),
  };
}

function allow(destination: Destination, port: Port): Rule {
  // No ports means every port.
  const numbers =
    port === "any" ? [] : [port].flatMap((each) => (each === "web" ? [80, 443] : each));
  const ports = numbers.map((number) => ({ start: number, end: number }));
  return { direction: "egress", action: "allow", destination, protocols: ["tcp"], ports };
}

function plainRules({ host, port }: Target): Rule[] {
  switch (host.kind) {
    case "anywhere":
      return [ANY_LOOKUP, allow({ kind: "group", group: "public" }, port)];
    case "range":
      return [allow({ kind: "cidr", cidr: formatRange(host.range) }, port)];
    case "name":
      return [allow({ kind: "domain", domain: host.name }, port)];
    case "subdomains":
      return [];
  }
}

/**
 * A suffix matches the name itself too, so that is denied just before it. The first match wins:
 * these come last, and the widest first, so that no denial hides what another entry grants.
 */
function wildcardRules(targets: readonly Target[]): Rule[] {
  return targets
    .flatMap(({ host, port }) =>
      host.kind === "subdomains" && host.name.includes(".") ? { name: host.name, port } : [],
    )
    .sort((a, b) => a.name.length - b.name.length)
    .flatMap(({ name, port }): Rule[] => [
      { ...allow({ kind: "domain", domain: name }, "any"), protocols: [], action: "deny" },
      allow({ kind: "domainSuffix", suffix: name }, port),
    ]);
}
