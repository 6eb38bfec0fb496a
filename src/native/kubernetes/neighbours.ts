import type { Node } from "../../document/node.js";
import type { Manifest } from "./parse.js";
import { accountOf, type Pod } from "./pod.js";
import { nodeAt, type Resource, textAt } from "./resource.js";
import { labelName } from "./selector.js";

/** What may bear on a pod. */
export interface Neighbours {
  /** Sure to be applied with it: from its own folder, or built by the same kustomization. */
  readonly near: readonly Resource[];
  /** From anywhere else in the repository. These may add to its grants, and never take one away. */
  readonly far: readonly Resource[];
  /** Those that its kustomization deletes or changes. */
  readonly altered: readonly Resource[];
  /** The files of those that are left out, since they say the same as one that is here. */
  readonly alike: readonly string[];
  /** The files that may hold a policy, and cannot be read. */
  readonly unread: readonly Manifest[];
}

const ANY = "*";
const FOUND_BY_NAME =
  /^(?:ServiceAccount|(?:Cluster)?Role|RuntimeClass|Namespace|PersistentVolume(?:Claim)?)$/;

const itemsAt = (...path: Parameters<typeof nodeAt>) => {
  const list = nodeAt(...path);
  return list?.kind === "list" ? list.items : [];
};

/** What a pod must have: every one of these demands, each of which any of its terms meets. */
type Selector = string[][];

/** The ways in which a resource may bear on a pod. */
export function keysOf({ kind, group, name, node }: Resource): Selector[] {
  if (FOUND_BY_NAME.test(kind)) return [[[`${kind}/${name}`]]];
  if (kind.endsWith("RoleBinding")) {
    return itemsAt(node, "subjects").flatMap((subject) => {
      const who = textAt(subject, "name") ?? "";
      if (/^system:(?:serviceaccounts|authenticated)/.test(who)) return [[[ANY]]];
      const isAccount = textAt(subject, "kind") === "ServiceAccount" || who.startsWith("system:s");
      return isAccount ? [[[`ServiceAccount/${who.split(":").at(-1)}`]]] : [];
    });
  }
  const spec = nodeAt(node, "spec");
  if (kind === "Service") return [selectorOf(nodeAt(spec, "selector"))];
  if (!kind.endsWith("NetworkPolicy")) return [];
  const by = (key: string) => (holder: Node | undefined) =>
    selectorOf(nodeAt(holder, key, "matchLabels"), itemsAt(holder, key, "matchExpressions"));
  if (kind.startsWith("Cilium")) {
    const specs = itemsAt(node, "specs");
    return (spec || specs.length === 0 ? [spec, ...specs] : specs).map(by("endpointSelector"));
  }
  const isPlain = kind === "NetworkPolicy" && !/calico|antrea/.test(group);
  return [by("podSelector")(isPlain ? spec : undefined)];
}

/** Each plain label that it asks for: with its value, and alone for a pod whose value is unknown. */
function selectorOf(labels: Node | undefined, expressions: readonly Node[] = []): Selector {
  const demand = (written: string, values?: readonly Node[]) => {
    const key = labelName(written);
    const texts = values?.map((value) => textAt(value) ?? "");
    if (!/^(?!io\.(?:kubernetes|cilium)\.)[\w./-]+$/.test(key)) return [];
    if (!texts) return [[`${key}?`]];
    const isPlain = texts.every((text) => /^[\w.-]+$/.test(text));
    return isPlain ? [[...texts, ""].map((text) => `${key}=${text}`)] : [];
  };
  const demands = [
    ...[...(labels?.kind === "map" ? labels.entries : [])].flatMap(([key, { node }]) =>
      demand(key, [node]),
    ),
    ...expressions.flatMap((each) => {
      const [key = "", operator] = ["key", "operator"].map((name) => textAt(each, name));
      if (operator === "Exists") return demand(key);
      return operator === "In" ? demand(key, itemsAt(each, "values")) : [];
    }),
  ];
  return demands.length > 0 ? demands : [[ANY]];
}

/** What a pod can be selected by, and what it names. */
export function termsOf(pod: Pod): string[] {
  const { resource, labels, spec } = pod;
  const claims = itemsAt(spec.node, "volumes").flatMap(
    (volume) => textAt(volume, "persistentVolumeClaim", "claimName") ?? [],
  );
  return [
    ANY,
    ...[...labels].flatMap(([key, value = ""]) => [`${key}=${value}`, `${key}?`]),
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
