import type { Place } from "../finding/place.js";
import type { Node } from "./node.js";

/** A value that was parsed from a part of a file, with its places in the whole. */
export function movedNode(node: Node, moved: (at: Place) => Place, onValue?: () => void): Node {
  onValue?.();
  const place = moved(node.place);
  const move = (child: Node) => movedNode(child, moved, onValue);
  if (node.kind === "list") return { ...node, place, items: node.items.map(move) };
  if (node.kind === "scalar" && node.anchor) return { ...node, place, anchor: moved(node.anchor) };
  if (node.kind !== "map") return { ...node, place };
  const entries = new Map(node.entries);
  for (const [name, entry] of entries)
    entries.set(name, { key: moved(entry.key), node: move(entry.node) });
  return { ...node, place, entries };
}
