import type { Manifest } from "./manifest.js";
import { accountOf, type Pod } from "./pod.js";
import { nodeAt, type Resource, textAt } from "./resource.js";

/** What may bear on a pod. */
export interface Neighbours {
  /** Sure to be applied with it: from its own folder, or built by the same kustomization. */
  readonly near: readonly Resource[];
  /** From anywhere else in the repository. These may add to its grants, and never take one away. */
  readonly far: readonly Resource[];
  /** Those that its kustomization deletes or changes. */
  readonly altered: readonly Resource[];
  /** The files that may hold a policy, and cannot be read. */
  readonly unread: readonly Manifest[];
}

const ANY = "*";
const FOUND_BY_NAME =
  /^(?:ServiceAccount|(?:Cluster)?Role|RuntimeClass|Namespace|PersistentVolume(?:Claim)?)$/;

/** Resources by what a pod must have for them to bear on it, so that no pod looks at them all. */
export class Index {
  readonly #byKey = new Map<string, Resource[]>();

  add(resource: Resource): void {
    for (const version of new Set([resource, resource.source ?? resource])) {
      const namespace = version.kind.includes("Cluster") ? "" : (version.namespace ?? "");
      for (const key of keysOf(version).flatMap((term) => [
        `${namespace} ${term}`,
        `${ANY} ${term}`,
      ]))
        this.#byKey.get(key)?.push(resource) ?? this.#byKey.set(key, [resource]);
    }
  }

  find({ resource: { namespace } }: Pod, terms: readonly string[]): Resource[] {
    const namespaces = namespace ? [namespace, ""] : [ANY];
    const keys = terms.flatMap((term) => namespaces.map((each) => `${each} ${term}`));
    return [...new Set(keys.flatMap((key) => this.#byKey.get(key) ?? []))];
  }
}

const itemsAt = (...path: Parameters<typeof nodeAt>) => {
  const list = nodeAt(...path);
  return list?.kind === "list" ? list.items : [];
};

function keysOf({ kind, group, name, node }: Resource): string[] {
  if (FOUND_BY_NAME.test(kind)) return [`${kind}/${name}`];
  if (kind.endsWith("RoleBinding")) {
    return itemsAt(node, "subjects").flatMap((subject) => {
      const who = textAt(subject, "name") ?? "";
      if (/^system:(?:serviceaccounts|authenticated)/.test(who)) return ANY;
      const isAccount = textAt(subject, "kind") === "ServiceAccount" || who.startsWith("system:s");
      return isAccount ? `ServiceAccount/${who.split(":").at(-1)}` : [];
    });
  }
  if (kind === "Service") return selectorKeys(nodeAt(node, "spec", "selector"));
  if (!kind.endsWith("NetworkPolicy")) return [];
  if (kind.startsWith("Cilium") && !nodeAt(node, "specs"))
    return selectorKeys(nodeAt(node, "spec", "endpointSelector", "matchLabels"));
  const isPlain = kind === "NetworkPolicy" && !/calico|antrea/.test(group);
  return selectorKeys(isPlain ? nodeAt(node, "spec", "podSelector", "matchLabels") : undefined);
}

/** One plain label that the selector asks for: with its value, and alone for a pod whose value is unknown. */
function selectorKeys(labels: Resource["node"] | undefined): string[] {
  for (const key of labels?.kind === "map" ? labels.entries.keys() : []) {
    const value = textAt(labels, key) ?? "";
    if (/^(?!io\.)[\w./-]+$/.test(key) && /^[\w.-]+$/.test(value))
      return [`${key}=${value}`, `${key}=`];
  }
  return [ANY];
}

/** What a pod can be selected by, and what it names. */
export function termsOf(pod: Pod): string[] {
  const { resource, labels, spec } = pod;
  const claims = itemsAt(spec.node, "volumes").flatMap(
    (volume) => textAt(volume, "persistentVolumeClaim", "claimName") ?? [],
  );
  return [
    ANY,
    ...Array.from(labels, ([key, value = ""]) => `${key}=${value}`),
    `ServiceAccount/${accountOf(pod)}`,
    `RuntimeClass/${textAt(spec.node, "runtimeClassName")}`,
    `Namespace/${resource.namespace}`,
    ...claims.map((name) => `PersistentVolumeClaim/${name}`),
  ];
}

/** What a binding or a claim names in its turn. */
export function referencesOf({ kind, node }: Resource): string[] {
  if (kind === "PersistentVolumeClaim")
    return [`PersistentVolume/${textAt(node, "spec", "volumeName")}`];
  const role = ["kind", "name"].map((key) => textAt(node, "roleRef", key));
  return kind.endsWith("RoleBinding") ? [role.join("/")] : [];
}
