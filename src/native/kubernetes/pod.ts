import { childOf } from "../../document/node.js";
import { type Setting, Tally } from "../setting.js";
import { filesOf, type Resource, textAt } from "./resource.js";
import { CONTAINER_LISTS, type Site, sitesIn } from "./sites.js";

export interface Pod {
  readonly resource: Resource;
  readonly site: Site;
  readonly tally: Tally;
  /** The kind of its owner. */
  readonly kind: string;
  /** The whole resource, or the one inside it that the pod belongs to. */
  readonly owner: Setting;
  readonly metadata: Setting;
  readonly spec: Setting;
  readonly labels: ReadonlyMap<string, string | undefined>;
  /** Init and ephemeral containers too. */
  readonly containers: readonly Setting[];
  /** Collects the files that bear on it. */
  readonly inputs: Set<string>;
}

export function podsOf(resource: Resource): Pod[] {
  return sitesIn(resource).map((site) => podAt(resource, site));
}

export function podAt(resource: Resource, site: Site): Pod {
  const { path, ownerDepth, stepKeys = [] } = site;
  const tally = new Tally();
  const at = (steps: Site["path"]) =>
    steps.reduce((setting: Setting, step) => {
      if (typeof step === "string") return setting.get(step);
      const item = childOf(setting.node, String(step));
      return item ? tally.read(item, setting.name) : setting.get(String(step));
    }, tally.read(resource.node));
  const [owner, spec] = [at(path.slice(0, ownerDepth)), at(path)];
  const metadata =
    path.at(-1) === "spec" ? at([...path.slice(0, -1), "metadata"]) : spec.get("metadata");
  const labels = metadata.get("labels").entries();
  const namespace = textAt(owner.node, "metadata", "namespace") || resource.namespace;
  return {
    resource: { ...resource, namespace, at: site.name ? spec.key : resource.at },
    site,
    tally,
    kind: textAt(owner.node, "kind") ?? resource.kind,
    owner,
    metadata,
    spec,
    labels: new Map(labels.map(([name, value]) => [name, value.text()])),
    containers: [
      ...CONTAINER_LISTS.flatMap((key) => spec.get(key).items()),
      ...stepKeys.flatMap((key) => spec.get(key).oneOrMore()),
    ],
    inputs: new Set(),
  };
}

export const nameOf = (container: Setting): string => textAt(container.node, "name") ?? "";

/** Ends a grant's value, which tells the containers of a pod apart. */
export const inContainer = (name: string): string => `in the container "${name}"`;

export function accountOf({ spec }: Pod): string {
  return spec.get("serviceAccountName").or(spec.get("serviceAccount")).text() ?? "default";
}

export function noteInput({ inputs }: Pod, resource: Resource): void {
  for (const path of filesOf(resource)) inputs.add(path);
}

/** Whether a resource is in the pod's namespace, when both are applied with no other named. */
export function sharesNamespace(pod: Pod, { namespace = "default" }: Resource): boolean {
  return namespace === (pod.resource.namespace ?? "default");
}

/** Whether it could be, since a namespace that is left out is chosen when the file is applied. */
export function mayShareNamespace(pod: Pod, other: Resource): boolean {
  return !pod.resource.namespace || !other.namespace || sharesNamespace(pod, other);
}
