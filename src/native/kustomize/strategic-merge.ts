import type { ListNode, MapNode, Node } from "../../document/node.js";
import { type Resource, textAt } from "../kubernetes/resource.js";
import { entriesOf, isNull } from "./nodes.js";

/** The lists whose items are merged, and the key that pairs them. Any other list is replaced. */
const MERGE_KEYS = new Map([
  ...[
    ...["containers", "initContainers", "ephemeralContainers", "env", "volumes"],
    ...["imagePullSecrets", "resourceClaims", "schedulingGates", "secrets"],
  ].map((list) => [list, "name"] as const),
  ["volumeMounts", "mountPath"],
  ["volumeDevices", "devicePath"],
  ["ports", "containerPort"],
  ["hostAliases", "ip"],
  ["topologySpreadConstraints", "topologyKey"],
]);
const OF_A_SERVICE = new Map([["ports", "port"]]);
const WITH_MERGE_KEYS = ["v1", "apps/v1", "batch/v1"];

/** The resource's value under a patch, or undefined if the patch deletes it. */
export function strategicMerge({ node, kind }: Resource, patch: Node): Node | undefined {
  // Kustomize has no schema of a custom kind, and so replaces all its lists.
  const isKnown = WITH_MERGE_KEYS.includes(textAt(node, "apiVersion") ?? "");
  const keys = kind === "Service" ? OF_A_SERVICE : MERGE_KEYS;
  return merge(node, patch, "", isKnown ? keys : new Map());
}

type Keys = ReadonlyMap<string, string>;

const directiveOf = (node: Node) => textAt(node, "$patch");

function merge(old: Node | undefined, patch: Node, name: string, keys: Keys): Node | undefined {
  if (isNull(patch) || directiveOf(patch) === "delete") return undefined;
  if (patch.kind === "map") return mergeMap(old, patch, keys);
  const key = keys.get(name);
  return patch.kind === "list" && key ? mergeList(old, patch, key, keys) : patch;
}

function mergeMap(old: Node | undefined, patch: MapNode, keys: Keys): Node {
  const kept = old?.kind === "map" && directiveOf(patch) !== "replace" ? old : undefined;
  const entries = new Map(entriesOf(kept));
  for (const [name, { key, node }] of patch.entries) {
    const own = entries.get(name);
    const merged = name === "$patch" ? undefined : merge(own?.node, node, name, keys);
    if (merged) entries.set(name, { key: own?.key ?? key, node: merged });
    else entries.delete(name);
  }
  return { kind: "map", place: (kept ?? patch).place, entries };
}

/** The patch's items come first, which matters to a later patch that names an item by its position. */
function mergeList(old: Node | undefined, patch: ListNode, key: string, keys: Keys) {
  const isDirective = (item: Node) => entriesOf(item).size === 1 && directiveOf(item);
  const directive = patch.items.map(isDirective).find(Boolean);
  if (directive === "delete") return undefined;
  const idOf = (item: Node) => `${textAt(item, key)} ${textAt(item, "protocol") ?? "TCP"}`;
  const olds = old?.kind === "list" && directive !== "replace" ? old.items : [];
  const byId = new Map(olds.map((item) => [idOf(item), item]));
  const news = patch.items.filter((item) => !isDirective(item));
  const patched = new Set(news.map(idOf));
  const items = [
    ...news.flatMap((item) => merge(byId.get(idOf(item)), item, "", keys) ?? []),
    ...olds.filter((item) => !patched.has(idOf(item))),
  ];
  return { ...patch, items };
}
