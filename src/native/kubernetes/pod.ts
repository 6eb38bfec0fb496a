import { childOf } from "../../document/node.js";
import { type Setting, Tally } from "../setting.js";
import { type Resource, textAt, versionsOf } from "./resource.js";

/** Where each kind keeps its pod. */
const POD_PATHS = new Map<string, readonly string[]>([
  ["Pod", []],
  ["PodTemplate", ["template"]],
  ["CronJob", ["spec", "jobTemplate", "spec", "template"]],
  ["Sandbox", ["spec", "podTemplate"]],
  ["SandboxTemplate", ["spec", "podTemplate"]],
  ...["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"].map(
    (kind) => [kind, ["spec", "template"]] as const,
  ),
]);

export const POD_KINDS = [...POD_PATHS.keys()];

export interface Pod {
  readonly resource: Resource;
  readonly tally: Tally;
  /** The whole resource. */
  readonly owner: Setting;
  readonly metadata: Setting;
  readonly spec: Setting;
  readonly labels: ReadonlyMap<string, string | undefined>;
  /** Init and ephemeral containers too. */
  readonly containers: readonly Setting[];
  /** Collects the files that bear on it. */
  readonly inputs: Set<string>;
}

/** The pod that a resource starts. A custom kind counts if it has containers in a usual place. */
export function podOf(resource: Resource): Pod | undefined {
  const hasContainers = (path: readonly string[]) =>
    [...path, "spec", "containers"].reduce(
      childOf,
      childOf(resource.node, "spec") && resource.node,
    );
  const path = POD_PATHS.get(resource.kind) ?? [...POD_PATHS.values()].find(hasContainers);
  if (!path) return undefined;
  const tally = new Tally();
  const owner = tally.read(resource.node);
  const [metadata, spec] = [owner.get(...path, "metadata"), owner.get(...path, "spec")];
  const labels = metadata.get("labels").entries();
  return {
    resource,
    tally,
    owner,
    metadata,
    spec,
    labels: new Map(labels.map(([name, value]) => [name, value.text()])),
    containers: ["containers", "initContainers", "ephemeralContainers"].flatMap((key) =>
      spec.get(key).items(),
    ),
    inputs: new Set(),
  };
}

export const nameOf = (container: Setting): string => textAt(container.node, "name") ?? "";

export function accountOf({ spec }: Pod): string {
  return spec.get("serviceAccountName").or(spec.get("serviceAccount")).text() ?? "default";
}

/** A resource's own file, and each kustomization and patch that brings it or changes it. */
export function noteInput({ inputs }: Pod, resource: Resource): void {
  for (const { at, edit } of versionsOf(resource)) inputs.add((edit?.at ?? at).file.path);
  for (const path of resource.origins ?? []) inputs.add(path);
}

/** Whether a resource is in the pod's namespace, when both are applied with no other named. */
export function sharesNamespace(pod: Pod, { namespace = "default" }: Resource): boolean {
  return namespace === (pod.resource.namespace ?? "default");
}

/** Whether it could be, since a namespace that is left out is chosen when the file is applied. */
export function mayShareNamespace(pod: Pod, other: Resource): boolean {
  return !pod.resource.namespace || !other.namespace || sharesNamespace(pod, other);
}
