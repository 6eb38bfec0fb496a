import { isDeepStrictEqual } from "node:util";
import { childOf, type Node } from "../../document/node.js";
import { maskArguments } from "../../finding/secrets.js";
import type { OtherChange } from "../../generated/types.js";

export type SettingChange = Pick<OtherChange, "what" | "from" | "to">;

/** Stands for a value that is there, and is not shown. */
export const HIDDEN = "…";

/** Any text may be a secret that no pattern knows, so only that of these settings is shown. */
const SHOWN = new Set(
  `image newName newTag digest dockerfile dockerFile dockerComposeFile context service runtime
  runtimeClassName serviceAccount serviceAccountName namespace user containerUser remoteUser
  runAsUser runAsGroup`.split(/\s+/),
);
const HOLDS_VALUES = /env|args|data$|secret|options|^features$/i;

/** Every setting in which two parsed files differ. Layout, comments and the order of keys are none. */
export function settingChanges(
  before: Node | undefined,
  after: Node | undefined,
  path: readonly string[] = [],
): SettingChange[] {
  const [olds, news] = [membersOf(before), membersOf(after)];
  const isAlike = !before || !after || (before.kind === after.kind && before.tag === after.tag);
  const names = new Set([...(olds?.keys() ?? []), ...(news?.keys() ?? [])]);
  // Order can matter in a list, as it does for init containers, but not among a file's documents.
  const isOrdered = after?.kind === "list" && path.length > 0;
  if (olds && news && isAlike && names.size > 0 && !(isOrdered && isReordered(olds, news))) {
    return [...names].flatMap((name) =>
      settingChanges(olds.get(name), news.get(name), [...path, name]),
    );
  }
  if (isDeepStrictEqual(contentOf(before), contentOf(after))) return [];
  return [
    { what: path.join(".") || "contents", from: shown(before, path), to: shown(after, path) },
  ];
}

/** A map's entries, or the items of a list in which each has a name of its own. */
function membersOf(node: Node | undefined): Map<string, Node> | undefined {
  if (!node) return new Map();
  if (node.kind === "map") return new Map([...node.entries].map(([key, { node }]) => [key, node]));
  if (node.kind !== "list") return undefined;
  const named = new Map(node.items.map((item) => [nameOf(item), item]));
  return named.size === node.items.length && !named.has("") ? named : undefined;
}

function nameOf(item: Node): string {
  const text = (node: Node | undefined) => (node?.kind === "scalar" ? node.text : "");
  const name = text(childOf(childOf(item, "metadata"), "name"));
  return name ? `${text(childOf(item, "kind"))}/${name}` : text(childOf(item, "name"));
}

/** Whether the names that two maps share stand in another order. */
export function isReordered(olds: Map<string, unknown>, news: Map<string, unknown>): boolean {
  const kept = (a: typeof olds, b: typeof olds) => [...a.keys()].filter((name) => b.has(name));
  return !isDeepStrictEqual(kept(olds, news), kept(news, olds));
}

/** By the text as well as the value, since readers disagree on `0755` and `3.10`. */
function contentOf(node: Node | undefined): unknown {
  if (node?.kind === "scalar") return [node.tag, node.unmasked ?? [node.value, node.text]];
  if (node?.kind === "list") return [node.tag, node.items.map(contentOf)];
  if (node?.kind !== "map") return node;
  return [node.tag, new Map([...node.entries].map(([key, each]) => [key, contentOf(each.node)]))];
}

function shown(node: Node | undefined, path: readonly string[]): string | null {
  if (!node) return null;
  if (node.kind !== "scalar") return HIDDEN;
  const isPlain =
    SHOWN.has(path.at(-1) ?? "") &&
    !path.some((step) => step !== "metadata" && HOLDS_VALUES.test(step));
  return isPlain || typeof node.value === "boolean" ? maskArguments(node.text) : HIDDEN;
}
