import { isDeepStrictEqual } from "node:util";
import type { Edit } from "../generated/types.js";
import { appendItems } from "./append-items.js";
import { Draft, EditFailure, parse, type Syntax } from "./draft.js";
import { removeItems } from "./edit-list.js";
import { renameKey, setValue } from "./edit-map.js";
import { childOf, type Node, plainValue } from "./node.js";
import { syntaxOf } from "./read.js";

type Path = Edit["path"];

/**
 * A YAML or JSON file's bytes with some edits made. All else is kept: comments, layout, line ends,
 * encoding and byte order mark. Each path is one of the file as it was before any edit.
 *
 * Throws an EditFailure unless the result reads as the old value with just these changes.
 */
export function withEdits(fileName: string, bytes: Uint8Array, edits: readonly Edit[]): Uint8Array {
  const draft = new Draft(bytes, syntaxOf(fileName));
  const distinct = [...new Map(edits.map((edit) => [JSON.stringify(edit), edit])).values()];
  const removals = new Map<string, { path: Path; indexes: Set<number> }>();
  for (const edit of distinct) {
    const [path, last] = [edit.path.slice(0, -1), edit.path.at(-1)];
    if (edit.action === "remove") {
      const removal = removals.get(JSON.stringify(path)) ?? { path, indexes: new Set() };
      removals.set(JSON.stringify(path), removal);
      removal.indexes.add(Number(last));
    } else if (edit.action === "set")
      setValue(draft, nodeAt(draft, path, "map"), String(last), edit.value);
    else renameKey(draft, nodeAt(draft, path, "map"), String(last), edit.to);
  }
  for (const { path, indexes } of removals.values())
    removeItems(draft, nodeAt(draft, path, "list"), indexes, keyAt(draft, path));

  const result = draft.toBytes();
  if (readsAs(result, draft.syntax, intended(draft.root, distinct))) return result;
  throw new EditFailure("the edit would change more than it should, as it does through an alias");
}

/** The same for a YAML file, with more items in the list at a top-level key. */
export function withItemsAppended(
  bytes: Uint8Array,
  name: string,
  items: readonly object[],
): Uint8Array {
  const draft = new Draft(bytes, "yaml");
  appendItems(draft, name, items);
  const value = Object(plainValue(draft.root));
  // A field that is undefined is not written.
  value[name] = [value[name] ?? [], JSON.parse(JSON.stringify(items))].flat();
  const result = draft.toBytes();
  if (readsAs(result, "yaml", value)) return result;
  throw new EditFailure(
    `more ${name} would make it too long, or change something else, as they do through an alias`,
  );
}

function descend({ root }: Draft, path: Path): Node | undefined {
  return path.reduce<Node | undefined>((node, step) => childOf(node, String(step)), root);
}

function nodeAt<Kind extends "map" | "list">(draft: Draft, path: Path, kind: Kind) {
  const node = descend(draft, path);
  const name = path.join(".") || "the file";
  if (node?.kind !== kind) throw new EditFailure(`${name} is not written as a ${kind}`);
  if (draft.text[node.place.start] === "*") throw new EditFailure(`${name} is an alias`);
  return node as Extract<Node, { kind: Kind }>;
}

function keyAt(draft: Draft, path: Path) {
  const parent = descend(draft, path.slice(0, -1));
  return parent?.kind === "map" ? parent.entries.get(String(path.at(-1)))?.key : undefined;
}

/** The value that the edits ask for, worked out without any text. */
function intended(root: Node, edits: readonly Edit[]): unknown {
  type Parent = Record<string, unknown>;
  const value = plainValue(root);
  const parentOf = ({ path }: Edit) =>
    path.slice(0, -1).reduce((each, step) => each[step] as Parent, value as Parent);
  // From the back, so that no removal moves the item of another.
  const steps = edits
    .map((edit) => ({ edit, parent: parentOf(edit), name: String(edit.path.at(-1)) }))
    .sort((a, b) => (Number(b.name) || 0) - (Number(a.name) || 0));
  for (const { edit, parent, name } of steps) {
    if (edit.action === "set") parent[name] = edit.value;
    else if (Array.isArray(parent)) parent.splice(Number(name), 1);
    else if (edit.action === "rename") {
      parent[edit.to] = parent[name];
      delete parent[name];
    }
  }
  return value;
}

function readsAs(bytes: Uint8Array, syntax: Syntax, value: unknown): boolean {
  try {
    return isDeepStrictEqual(plainValue(parse(bytes, syntax).root), value);
  } catch (error) {
    if (error instanceof EditFailure) return false;
    throw error;
  }
}
