import type { KubernetesOptions } from "../../generated/types.js";
import { type Labels, toProviderLabels } from "../labels.js";
import { type EnforcementTable, enforced, type Plan, unsupported } from "../runtime.js";
import type { Spec } from "../spec.js";
import { imageName } from "../support/engine/plan.js";
import { planEgress, tcp } from "./egress.js";
import { OWN_CLUSTER, RESTRICTED_CAPABILITIES } from "./facts.js";
import {
  type CiliumPolicy,
  HAS_CILIUM_POLICY,
  type Manifests,
  type NetworkPolicy,
  type Pod,
} from "./manifests.js";
import { podSpecOf } from "./pod.js";

/** The name of a sandbox's pod and policies. Ids that Kubernetes would not take keep distinct names. */
export function objectName(id: string): string {
  if (/^[a-z0-9-]{0,53}[a-z0-9]$/.test(id)) return `sandpact-${id}`;
  // Loaded here, since every command loads the plans and few need a hash.
  const { createHash } = process.getBuiltinModule("node:crypto");
  const stem = id.toLowerCase().replace(/[^a-z0-9]/g, "-");
  return `sandpact-${stem.slice(0, 44)}-${createHash("sha256").update(id).digest("hex").slice(0, 8)}`;
}

/** EKS gives one set of rules to the pods of a node whose names differ only after the last dash. */
export const nameOfRun = (run: string) => objectName(`${run}-0`);

/** The planned objects are named after the template. These are the same, named and labelled for one run. */
export function objectsOfRun(
  { items }: Manifests,
  { template: _, ...labels }: Labels,
): Manifests["items"] {
  const name = nameOfRun(labels.run);
  const own = selectorOf(name);
  return items.map((item) => {
    const all = { ...item.metadata.labels, ...own.matchLabels, ...toProviderLabels(labels) };
    const metadata = { ...item.metadata, name, labels: all };
    if (item.kind === "Pod") return { ...item, metadata };
    return item.kind === "NetworkPolicy"
      ? { ...item, metadata, spec: { ...item.spec, podSelector: own } }
      : { ...item, metadata, spec: { ...item.spec, endpointSelector: own } };
  });
}

const selectorOf = (name: string) => ({ matchLabels: { "sandpact.sandbox": name } });

export function planKubernetes(spec: Spec): Plan<Manifests> {
  const { namespace, runtimeClass, cilium = false }: KubernetesOptions = spec.options ?? {};
  const name = objectName(spec.id);
  const own = selectorOf(name);
  // A label's value must end in a letter or a digit.
  const template = spec.id.slice(0, 63).replace(/[._-]+$/, "");
  const metadata = {
    name,
    ...(namespace && { namespace }),
    labels: { ...own.matchLabels, ...toProviderLabels({ template }) },
  };
  const { rules, ciliumRules, enforcement } = planEgress(spec.egress, cilium);
  const hasNames = ciliumRules.length > 0;

  const policy: NetworkPolicy = {
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata: { ...metadata, ...(hasNames && { annotations: { [HAS_CILIUM_POLICY]: "true" } }) },
    spec: {
      podSelector: own,
      // Without this, an empty list of egress rules would leave egress open.
      policyTypes: ["Ingress", "Egress"],
      ingress: spec.ingressPorts.map((port) => ({ ports: [tcp(port)] })),
      egress: rules,
    },
  };
  const byName: CiliumPolicy = {
    apiVersion: "cilium.io/v2",
    kind: "CiliumNetworkPolicy",
    metadata,
    spec: { endpointSelector: own, egress: ciliumRules },
  };
  const pod: Pod = { apiVersion: "v1", kind: "Pod", metadata, spec: podSpecOf(spec, runtimeClass) };
  return {
    options: {
      apiVersion: "v1",
      kind: "List",
      items: [policy, ...(hasNames ? [byName] : []), pod],
    },
    enforcement: { ...enforcementOf(spec), egress: enforcement },
    price: OWN_CLUSTER,
  };
}

function enforcementOf(spec: Spec): Omit<EnforcementTable, "egress"> {
  const [mount] = spec.mounts;
  const notRestricted = "; a restricted namespace refuses that";
  const isPastRestricted = spec.capabilities.some((cap) => !RESTRICTED_CAPABILITIES.includes(cap));
  const closed = spec.ingressPorts.length > 0 ? "every other port" : "every port";
  return {
    image: enforced(`boots ${imageName(spec.image)} read-only, without its entrypoint`),
    cpu: enforced("a cgroup quota, if the node applies it, which boot tests"),
    memory: enforced("a cgroup limit, which boot tests"),
    disk: enforced("the kubelet evicts the pod once it finds more in /tmp and the home folder"),
    processes: unsupported("a pod cannot set a process limit; only its node's kubelet can"),
    timeout: enforced("the kubelet kills the pod at its activeDeadlineSeconds"),
    ingress: enforced(
      `a NetworkPolicy closes ${closed} to all but the pod's node, and no Service is made; that depends on the cluster's network plugin`,
    ),
    mounts: mount
      ? unsupported("a pod runs on a node, which does not have this machine's files", {
          kind: "mount",
          mode: mount.mode,
          path: mount.path,
        })
      : enforced("no path of the node is mounted"),
    secrets: enforced(
      "no service account token; declared slots are passed with a command, and never stored in the cluster",
    ),
    capabilities: enforced(
      spec.capabilities.length > 0
        ? `all are dropped and the granted ones added back${isPastRestricted ? notRestricted : ""}`
        : "all are dropped, and no program can gain any",
    ),
    root: enforced(
      spec.root
        ? `commands run as root${notRestricted}`
        : "commands run as an ordinary user who cannot gain root",
    ),
  };
}
