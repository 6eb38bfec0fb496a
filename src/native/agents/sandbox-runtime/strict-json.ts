import { printParseErrorCode, visit } from "jsonc-parser";
import { encodingOf } from "../../../document/decode.js";
import { parseJson } from "../../../document/json.js";
import { MAX_BYTES } from "../../../document/limits.js";
import { type Document, parseDocument, readText } from "../../../document/read.js";
import { type Place, type SourceFile, startOf } from "../../../finding/place.js";
import type { Tree } from "../../../source/tree.js";

export interface StrictJson extends Document {
  /** Such as "UTF-8" or "UTF-16LE with a byte order mark". */
  readonly savedAs: string;
  /** The first thing in it that we read and `JSON.parse` does not. */
  readonly looseness?: { readonly at: Place; readonly what: string };
}

/** Reads a file for a tool that takes plain JSON only. A blank file holds no settings. */
export function readStrictJson(tree: Tree, path: string): StrictJson {
  let looseness: StrictJson["looseness"];
  const document = parseDocument(readText(tree, path), (file, text, problems) => {
    const root = parseJson(file, text, problems);
    looseness = firstLooseness(file, text);
    return root ?? { kind: "map", place: startOf(file), entries: new Map() };
  });
  const bytes = document.root.kind === "unreadable" ? undefined : tree.read(path, MAX_BYTES);
  return { ...document, savedAs: bytes ? encodingIn(bytes) : "UTF-8", looseness };
}

function encodingIn(bytes: Uint8Array): string {
  const isMarked = (bytes[0] ?? 0) >= 0xef;
  return `${encodingOf(bytes).toUpperCase()}${isMarked ? " with a byte order mark" : ""}`;
}

function firstLooseness(file: SourceFile, text: string): StrictJson["looseness"] {
  let first: StrictJson["looseness"];
  const onError = (code: number, start: number, length: number) => {
    const isComment = printParseErrorCode(code) === "InvalidCommentToken";
    const at = { file, start, end: start + length };
    first ??= { at, what: isComment ? "a comment" : "a trailing comma" };
  };
  visit(text, { onError }, { disallowComments: true, allowEmptyContent: true });
  return first;
}
