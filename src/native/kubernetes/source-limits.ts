import type { NativeSandbox } from "../sandbox.js";
import { type Setting, Tally } from "../setting.js";
import { mayShareNamespace, type Pod } from "./pod.js";
import type { Resource } from "./resource.js";
import { ciliumIdentity, selects } from "./selector.js";

/** What limits who may connect to the ports that a pod is known to open. */
export function sourceLimitsOf(
  pod: Pod,
  neighbours: readonly Resource[],
): NativeSandbox["sourceLimits"] {
  const ports = pod.tally.granted.flatMap(({ grant, at }) =>
    grant.kind === "ingress" ? { value: grant.value, at } : [],
  );
  if (ports.length === 0) return undefined;
  const ranged = ports.find(({ value }) => value?.startsWith("from "));
  const policies = neighbours.flatMap((resource) => ingressPolicies(pod, resource));
  const rules = policies.flatMap((spec) => spec.get("ingress").items());
  const limits = [
    ...rules.flatMap((rule) =>
      rule.entries().filter(([key, peers]) => key.startsWith("from") && peers.items().length > 0),
    ),
    ...policies.flatMap((spec) => spec.entries().filter(([key]) => key === "ingressDeny")),
  ].map(([name, { key }]) => ({ name, at: key }));
  // Policies add up, so one with no rule shuts everybody out only if no other has a rule.
  const shut = rules.length + limits.length === 0 ? policies[0] : undefined;
  return [
    ...(ranged ? [{ name: "loadBalancerSourceRanges", at: ranged.at }] : []),
    ...(shut ? [{ name: "ingress", at: shut.key }] : limits),
  ];
}

/** The specs in a resource that may select the pod, and that cover ingress. */
function ingressPolicies(pod: Pod, resource: Resource): Setting[] {
  const { kind, node } = resource;
  if (!kind.endsWith("NetworkPolicy")) return [];
  if (!kind.includes("Cluster") && !mayShareNamespace(pod, resource)) return [];
  // A doubt about a limit grants nothing, so it stays out of the pod's own tally.
  const policy = new Tally().read(node);
  return [policy.get("spec"), ...policy.get("specs").items()].filter((spec) => {
    if (kind.startsWith("Cilium")) {
      const hasRules = spec.get("ingress").isGiven || spec.get("ingressDeny").isGiven;
      return hasRules && selects(spec.get("endpointSelector"), ciliumIdentity(pod)) !== false;
    }
    const types = spec.get("policyTypes").texts();
    const coversIngress = types.length === 0 || types.includes("Ingress");
    return coversIngress && selects(spec.get("podSelector"), pod.labels) !== false;
  });
}
