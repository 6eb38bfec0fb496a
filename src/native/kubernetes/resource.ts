import { childOf, type Node } from "../../document/node.js";
import type { Place } from "../../finding/place.js";

export interface Resource {
  readonly kind: string;
  /** The API group, which is empty for the core one. */
  readonly group: string;
  /** As its own file has it. Others refer to it so, and waivers too, whatever kustomize makes of it. */
  readonly name: string;
  readonly namespace?: string;
  readonly node: Node;
  readonly at: Place;
  /** The bases that it came through, the nearest first, and then its own file. */
  readonly origins?: readonly string[];
  /** The last change that a kustomization made to it, and what it was before the first. */
  readonly edit?: { readonly at: Place; readonly before: Resource };
  readonly source?: Resource;
  /** A patch deleted it. */
  readonly isRemoved?: boolean;
}

export function nodeAt(node: Node | undefined, ...path: readonly string[]): Node | undefined {
  return path.reduce(childOf, node);
}

export function textAt(node: Node | undefined, ...path: readonly string[]): string | undefined {
  const found = nodeAt(node, ...path);
  return found?.kind === "scalar" && found.value !== null ? found.text.trim() : undefined;
}

export function resourcesIn(node: Node, listed = ""): Resource[] {
  if (node.kind === "list") return node.items.flatMap((item) => resourcesIn(item, listed));
  // The items of a typed list, such as PodList, need not repeat their kind.
  const kind = textAt(node, "kind") ?? listed;
  const items = childOf(node, "items");
  if (kind.endsWith("List") && items) return resourcesIn(items, kind.slice(0, -"List".length));
  if (node.kind !== "map" || (kind === "" && !node.entries.has("apiVersion"))) return [];
  const name = textAt(node, "metadata", "name") ?? textAt(node, "metadata", "generateName") ?? "";
  return [{ ...identityOf(node, kind), name, at: childOf(node, "kind")?.place ?? node.place }];
}

function identityOf(node: Node, kind: string): Omit<Resource, "name" | "at"> {
  return {
    kind: textAt(node, "kind") ?? kind,
    group: /^(.*)\//.exec(textAt(node, "apiVersion") ?? "")?.[1] ?? "",
    namespace: textAt(node, "metadata", "namespace") || undefined,
    node,
  };
}

export function edited(before: Resource, node: Node, at: Place): Resource {
  const source = before.source ?? before;
  return { ...before, ...identityOf(node, before.kind), edit: { at, before }, source };
}

/** The resource, and then each earlier state of it. */
export function versionsOf(resource: Resource): Resource[] {
  const versions: Resource[] = [];
  for (let each: Resource | undefined = resource; each; each = each.edit?.before)
    versions.push(each);
  return versions;
}

/** Its own file, and each kustomization and patch that brings it or changes it. */
export function filesOf(resource: Resource): string[] {
  const edits = versionsOf(resource).map(({ at, edit }) => (edit?.at ?? at).file.path);
  return [...edits, ...(resource.origins ?? [])];
}

/** Kustomize also leaves out what is marked as its own local config. */
export function isDeployed({ node, isRemoved, origins }: Resource): boolean {
  const local = textAt(node, "metadata", "annotations", "config.kubernetes.io/local-config");
  return !isRemoved && !(origins && local && local !== "false");
}
