import { childOf, type MapEntry, type Node } from "../../document/node.js";
import type { Place } from "../../finding/place.js";

export const textNode = (text: string, place: Place): Node => ({
  kind: "scalar",
  place,
  value: text,
  text,
});

export const isNull = (node: Node): boolean => node.kind === "scalar" && node.value === null;

export const entriesOf = (node: Node | undefined): ReadonlyMap<string, MapEntry> =>
  node?.kind === "map" ? node.entries : new Map();

/** A copy with one value set, and with any map on the way to it made. Keys that exist keep their place. */
export function withValue(node: Node | undefined, path: readonly string[], value: Node): Node {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  const entries = new Map(entriesOf(node));
  const key = entries.get(step)?.key ?? value.place;
  entries.set(step, { key, node: withValue(childOf(node, step), rest, value) });
  return { kind: "map", place: node?.place ?? value.place, entries };
}

/** Each value in a node, itself included, with its depth. */
export function* valuesIn(node: Node, depth = 0): Generator<[Node, number]> {
  yield [node, depth];
  for (const item of node.kind === "list" ? node.items : []) yield* valuesIn(item, depth + 1);
  for (const entry of entriesOf(node).values()) yield* valuesIn(entry.node, depth + 1);
}
