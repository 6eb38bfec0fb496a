import { childOf, mapChildren, type Node } from "../../document/node.js";
import { nodeAt, type Resource, textAt } from "../kubernetes/resource.js";
import type { Setting } from "../setting.js";
import { textNode, withValue } from "./nodes.js";

/** What one setting of a kustomization makes of a resource. */
export type Transformer = (resource: Resource) => Node;

const IN_NO_NAMESPACE = /^(?:\w*Cluster\w+|Namespace|RuntimeClass|PersistentVolume)$/;

/** The kinds whose pods kustomize labels. It leaves those of a custom kind alone. */
const TEMPLATES = new Map<string, readonly string[]>([
  ["CronJob", ["spec", "jobTemplate", "spec", "template"]],
  ...["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"].map(
    (kind) => [kind, ["spec", "template"]] as const,
  ),
]);

export function inNamespace(setting: Setting): Transformer {
  const name = setting.text();
  return ({ kind, node }) => {
    if (!name) return node;
    const value = textNode(name, setting.place);
    if (kind === "Namespace") return withValue(node, ["metadata", "name"], value);
    return IN_NO_NAMESPACE.test(kind) ? node : withValue(node, ["metadata", "namespace"], value);
  };
}

export function renamed(prefix: Setting, suffix: Setting): Transformer {
  const [before = "", after = ""] = [prefix.text(), suffix.text()];
  return ({ kind, node }) => {
    const name = `${before}${textAt(node, "metadata", "name") ?? ""}${after}`;
    const value = textNode(name, prefix.or(suffix).place);
    return kind === "Namespace" ? node : withValue(node, ["metadata", "name"], value);
  };
}

interface Reach {
  readonly templates?: boolean;
  readonly selectors?: boolean;
}

/** Of selectors, only those that decide which pods a policy or a Service is for. */
export function marked(
  field: string,
  pairs: Setting,
  { templates, selectors }: Reach,
): Transformer {
  const values = pairs.entries().flatMap(([key, { node }]) => (node ? { key, node } : []));
  return ({ kind, group, node }) => {
    const template = (templates || selectors) && TEMPLATES.get(kind);
    const paths = [[], ...(template ? [template] : [])].map((path) => [...path, "metadata", field]);
    const ofPolicy = ["spec", "podSelector", "matchLabels"];
    if (selectors && kind === "Service" && group === "") paths.push(["spec", "selector"]);
    if (selectors && group === "networking.k8s.io" && nodeAt(node, ...ofPolicy)?.kind === "map")
      paths.push(ofPolicy);
    let result = node;
    for (const path of paths) {
      for (const each of values) result = withValue(result, [...path, each.key], each.node);
    }
    return result;
  };
}

export function withImage(rule: Setting): Transformer {
  const [name, newName, newTag, digest, tagSuffix] = [
    "name",
    "newName",
    "newTag",
    "digest",
    "tagSuffix",
  ].map((key) => rule.get(key).text());
  const replace = (container: Node): Node => {
    const image = textAt(container, "image") ?? "";
    const [, own, tag = "", hash = ""] = /^([^@]*?)(:[^/:@]+)?(@.*)?$/s.exec(image) ?? [];
    if (own !== name && image !== name) return container;
    const pinned = `${newTag ? `:${newTag}` : ""}${digest ? `@${digest}` : ""}`;
    const version = pinned || (tagSuffix ? tag + tagSuffix : tag + hash);
    return withValue(container, ["image"], textNode(`${newName || own}${version}`, rule.place));
  };
  const within = (node: Node, step: string): Node =>
    node.kind === "list" && ["containers", "initContainers"].includes(step)
      ? mapChildren(node, (item) => (childOf(item, "image") ? replace(item) : item))
      : mapChildren(node, within);
  return ({ node }) => within(node, "");
}
