import { childOf, type ListNode, type Node } from "../../document/node.js";
import type { Place } from "../../finding/place.js";
import { textAt } from "../kubernetes/resource.js";

/** A value after one operation of RFC 6902, or undefined if that does not apply to it. */
export function applyOperation(root: Node, operation: Node): Node | undefined {
  const [path, from] = ["path", "from"].map((key) => stepsOf(textAt(operation, key)));
  const op = textAt(operation, "op");
  const at = operation.place;
  if (!path) return undefined;
  // A test that fails stops the build, and then nothing is deployed.
  if (op === "test") return root;
  if (op === "remove") return edit(root, path, { at, replaces: true });
  if (op === "add" || op === "replace") {
    const value = childOf(operation, "value");
    return value && edit(root, path, { at, value, replaces: op === "replace" });
  }
  const value = from?.reduce<Node | undefined>(childAt, root);
  if (!from || !value || (op !== "copy" && op !== "move")) return undefined;
  const rest = op === "move" ? edit(root, from, { at, replaces: true }) : root;
  return rest && edit(rest, path, { at, value: { ...value, place: at }, replaces: false });
}

function stepsOf(pointer: string | undefined): string[] | undefined {
  if (!pointer?.startsWith("/")) return undefined;
  const steps = pointer.slice(1).split("/");
  return steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** A negative position counts from the end. */
function positionOf(step: string, length: number): number | undefined {
  const position = /^-?\d+$/.test(step) ? Number(step) : Number.NaN;
  if (!(position >= -length && position < length)) return undefined;
  return position < 0 ? position + length : position;
}

function childAt(node: Node | undefined, step: string): Node | undefined {
  if (node?.kind !== "list") return childOf(node, step);
  return node.items[positionOf(step, node.items.length) ?? -1];
}

interface Change {
  readonly at: Place;
  /** Left out to remove what is there. */
  readonly value?: Node;
  /** In a list, whether it takes an item's place or goes before it. */
  readonly replaces: boolean;
}

function edit(node: Node, [step = "", ...rest]: string[], change: Change): Node | undefined {
  const { at, value } = change;
  const child = childAt(node, step);
  if (rest.length > 0) {
    const edited = child && edit(child, rest, change);
    return edited && edit(node, [step], { at, value: edited, replaces: true });
  }
  if (node.kind === "list") return editList(node, step, change);
  if (node.kind !== "map" || !(value || child)) return undefined;
  const entries = new Map(node.entries);
  if (value) entries.set(step, { key: entries.get(step)?.key ?? at, node: value });
  else entries.delete(step);
  return { ...node, entries };
}

function editList(list: ListNode, step: string, { value, replaces }: Change): Node | undefined {
  const places = list.items.length + (replaces ? 0 : 1);
  const position = positionOf(step === "-" && !replaces ? "-1" : step, places);
  if (position === undefined) return undefined;
  const items = list.items.toSpliced(position, replaces ? 1 : 0, ...(value ? [value] : []));
  return { ...list, items };
}
