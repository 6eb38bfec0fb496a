import type { Driver, Listed } from "../driver.js";
import { fromProviderLabels, toProviderLabels } from "../labels.js";
import type { Cluster } from "./cluster.js";
import { HAS_CILIUM_POLICY, type Metadata } from "./manifests.js";

const POLICIES = "networkpolicies.networking.k8s.io";
const CILIUM_POLICIES = "ciliumnetworkpolicies.cilium.io";

/** What the API server says of a pod. */
export interface StoredPod {
  readonly spec: { readonly activeDeadlineSeconds?: number };
  readonly status: Explained & {
    readonly phase?: string;
    readonly conditions?: readonly (Explained & { readonly status: string })[];
    readonly containerStatuses?: readonly {
      readonly imageID?: string;
      readonly state: Partial<Record<"running" | "waiting" | "terminated", Explained>>;
    }[];
  };
}

export interface Explained {
  readonly reason?: string;
  readonly message?: string;
}

export async function readPod({ cli, args }: Cluster, name: string): Promise<StoredPod> {
  return JSON.parse(await cli.call(args("get", `pod/${name}`, "--output=json")));
}

/** The NetworkPolicy is the first object made and the last removed, so it stands for Cilium's too. */
export async function listSandboxes(
  { cli, args }: Cluster,
  { owner, run }: Parameters<Driver["list"]>[0],
): Promise<Listed[]> {
  const selector = Object.entries(toProviderLabels({ owner, run })).map((pair) => pair.join("="));
  const { items }: { items: { metadata: Metadata }[] } = JSON.parse(
    await cli.call(args("get", `pods,${POLICIES}`, `--selector=${selector}`, "--output=json")),
  );
  const found = new Map<string, Listed>();
  for (const { metadata } of items) {
    const labels = fromProviderLabels(metadata.labels);
    if (labels) found.set(metadata.name, { id: metadata.name, labels });
  }
  return [...found.values()];
}

/** Returns once the pod is gone. */
export async function deletePod({ cli, args }: Cluster, name: string, timeoutMs?: number) {
  await cli.call(args("delete", `pod/${name}`, "--ignore-not-found"), { timeoutMs });
}

/** The policies stay until the pod has gone, since it would have the whole network without them. */
export async function destroySandbox(cluster: Cluster, name: string): Promise<void> {
  const { cli, args } = cluster;
  const onObject = (verb: string, kind: string, ...rest: string[]) =>
    args(verb, `${kind}/${name}`, "--ignore-not-found", ...rest);
  await deletePod(cluster, name);
  const stored = await cli.call(onObject("get", POLICIES, "--output=json"));
  if (stored === "") return;
  const { metadata }: { metadata: Metadata } = JSON.parse(stored);
  if (metadata.annotations?.[HAS_CILIUM_POLICY]) {
    const removal = onObject("delete", CILIUM_POLICIES);
    const { exitCode, stderr } = await cli.attempt(removal);
    const hasNoCilium = stderr.includes("doesn't have a resource type");
    if (exitCode !== 0 && !hasNoCilium) throw cli.failure(removal, stderr);
  }
  await cli.call(onObject("delete", POLICIES));
}
