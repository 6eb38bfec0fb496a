import type { Tree } from "../source/tree.js";
import { decode, encodingOf } from "./decode.js";
import { keyFinder } from "./key-search.js";
import { MAX_BUNDLE_BYTES } from "./limits.js";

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
function mayMention(tree: Tree, path: string, isIn: (text: string) => boolean): boolean {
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
      .replace(/\\[\r\n\u0085\u2028\u2029][ \t]?(?!$)/g, "")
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

/** False only if a search of the whole file shows that none of these is a key in it. */
export function largeFileMayHaveKey(tree: Tree, path: string, names: readonly string[]): boolean {
  try {
    return mayMention(tree, path, keyFinder(names)());
  } catch {
    return true;
  }
}
