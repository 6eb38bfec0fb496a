import { stringify } from "yaml";
import type { Draft } from "./draft.js";
import { setValue } from "./edit-map.js";
import type { ListNode, Node } from "./node.js";

/** Adds items to the list at a top-level key of a YAML file. The key may be absent, or have no value. */
export function appendItems(draft: Draft, name: string, items: readonly object[]): void {
  const { root } = draft;
  const entry = root.kind === "map" ? root.entries.get(name) : undefined;
  const indent = indentAt(draft, root.place.start);
  if (root.kind !== "map") addLines(draft, draft.text.length, 0, { [name]: items });
  else if (draft.isInBrackets(root) && entry?.node.kind !== "list")
    setValue(draft, root, name, items);
  else if (entry) addTo(draft, entry.node, indent + 2, items);
  else addLines(draft, lineAfter(draft, root), indent, { [name]: items });
}

function addTo(draft: Draft, node: Node, indent: number, items: readonly object[]): void {
  const { start, end } = node.place;
  if (node.kind === "list" && !draft.isInBrackets(node))
    addLines(draft, lineAfter(draft, node), indentAt(draft, start), items);
  else if (node.kind === "list" && (node.items.length > 0 || draft.isInBrackets(draft.root)))
    addInBrackets(draft, node, indent, items);
  else {
    // A `[]` or a null gives way to lines.
    if (start < end) draft.erase(draft.text.slice(0, start).trimEnd().length, end);
    addLines(draft, lineAfter(draft, node), indent, items);
  }
}

function lineAfter(draft: Draft, node: Node): number {
  return Math.min(draft.lineEnd(draft.endOf(node)) + 1, draft.text.length);
}

function indentAt(draft: Draft, offset: number): number {
  return draft.text.slice(draft.lineStart(offset)).search(/[^ ]/);
}

function addLines(draft: Draft, offset: number, indent: number, value: object): void {
  const lines = stringify(value, { lineWidth: 0, blockQuote: false });
  const lineEnd = offset === draft.lineStart(offset) ? "" : "\n";
  draft.insert(offset, lineEnd + lines.replace(/[^\n]+/g, (line) => " ".repeat(indent) + line));
}

function addInBrackets(draft: Draft, list: ListNode, indent: number, items: readonly object[]) {
  const end = draft.outline.slice(0, list.place.end - 1).trimEnd().length;
  const comma = /[[,]/.test(draft.outline.charAt(end - 1)) ? "" : ",";
  const lines = items.map((item) => `\n${" ".repeat(indent)}${JSON.stringify(item)}`);
  draft.insert(end, comma + lines.join(","));
}
