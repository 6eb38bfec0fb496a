import type { Tree } from "../source/tree.js";
import { decode, encodingOf } from "./decode.js";
import { MAX_BUNDLE_BYTES } from "./limits.js";
import { topKeys, yamlSpans } from "./outline.js";

/** Of a tree that cannot give a file in pieces, such as a commit. */
const MOST_BYTES_HELD = 256 * 1024 * 1024;
const PIECE = 1024 * 1024;
const OVERLAP = 512;

/** A file's text for a search. Undefined past 32 MiB. Throws if it cannot be read. */
export function textToSearch(tree: Tree, path: string): string | undefined {
  const bytes = tree.read(path, MAX_BUNDLE_BYTES);
  if (!bytes) return undefined;
  const { text, fault } = decode(bytes);
  // A text with a NUL comes back blank, yet kubectl applies the documents before it.
  return fault ? text + Buffer.from(bytes).toString("latin1") : text;
}

/** Whether a short phrase may be in a file of any size, which is searched piece by piece. */
export function mayMention(tree: Tree, path: string, isIn: (text: string) => boolean): boolean {
  const pieces = tree.pieces?.(path) ?? heldPieces(tree, path);
  if (!pieces) return true;
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let carried = "";
  for (const piece of pieces) {
    const encoding = decoder?.encoding ?? encodingOf(piece);
    if (encoding === "utf-32") return true;
    decoder ??= new TextDecoder(encoding);
    const text = carried + decoder.decode(piece, { stream: true });
    if (isIn(text)) return true;
    // Neither blanks nor escaped line breaks may push the start of a word out of the overlap.
    carried = text
      .replace(/(\s)\s+/g, "$1")
      .replace(/\\[\r\n](?!$)/g, "")
      .slice(-OVERLAP);
  }
  return false;
}

function heldPieces(tree: Tree, path: string): Uint8Array[] | undefined {
  const bytes = tree.read(path, MOST_BYTES_HELD);
  return (
    bytes &&
    Array.from({ length: Math.ceil(bytes.length / PIECE) }, (_, index) =>
      bytes.subarray(index * PIECE, (index + 1) * PIECE),
    )
  );
}

/** False only if no document of a YAML or JSON file, of any size, has one of these plain keys at its top. */
export function mayHaveTopKey(tree: Tree, path: string, names: readonly string[]): boolean {
  const key = new RegExp(String.raw`\b(?:${names.join("|")})["']?\s*:`);
  try {
    const text = textToSearch(tree, path);
    if (text === undefined) return mayMention(tree, path, (piece) => key.test(piece));
    if (!key.test(text)) return false;
    for (const { start, end } of yamlSpans(text)) {
      const document = text.slice(start, end);
      if (topKeys(document)?.some(({ name }) => names.includes(name)) ?? key.test(document))
        return true;
    }
    return false;
  } catch {
    return true;
  }
}
