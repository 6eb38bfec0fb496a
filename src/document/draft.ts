import { SourceFile, startOf } from "../finding/place.js";
import { decode, encodingOf } from "./decode.js";
import { parseJson } from "./json.js";
import type { Node } from "./node.js";
import { ParseFailure, type Problem } from "./problem.js";
import { parseYaml } from "./yaml.js";

export type Syntax = "json" | "yaml";

/** Says why a file cannot be edited as asked. It quotes nothing from the file. */
export class EditFailure extends Error {}

const COMMENTS = { json: /\/\/[^\n]*|\/\*.*?\*\//gs, yaml: /(?<=^|\s)#[^\n]*/g };
/** Stand for each character of a key or value, and of a comment, in an outline. */
const [WORD, COMMENT] = ["x", "\t"];

/** A file that is being edited. Offsets are those of its places, and no edit shifts them. */
export class Draft {
  readonly root: Node;
  readonly text: string;
  /** The text with its keys, values and comments blotted out, to look for punctuation in. */
  readonly outline: string;
  /** The file's own characters, one for each of the text's: a CRLF is one of them. */
  readonly #characters: string[];
  readonly #inserted = new Map<number, string>();
  readonly #erased = new Set<number>();
  readonly #inComments = new Set<number>();
  readonly #encoding: string;
  readonly #mark: string;

  constructor(
    bytes: Uint8Array,
    readonly syntax: Syntax,
  ) {
    ({ text: this.text, root: this.root } = parse(bytes, syntax));
    this.#encoding = encodingOf(bytes);
    const raw = new TextDecoder(this.#encoding, { ignoreBOM: true }).decode(bytes);
    this.#mark = raw.startsWith("\ufeff") ? "\ufeff" : "";
    this.#characters = raw.slice(this.#mark.length).match(/\r\n|./gs) ?? [];
    this.outline = blotted(this.text, this.root).replace(COMMENTS[syntax], (comment, start) => {
      for (let index = 0; index < comment.length; index++) this.#inComments.add(start + index);
      return COMMENT.repeat(comment.length);
    });
  }

  insert(offset: number, text: string): void {
    const lineEnd =
      this.#characters[this.text.lastIndexOf("\n", offset)] ??
      this.#characters[this.text.indexOf("\n")];
    const before = this.#inserted.get(offset) ?? "";
    this.#inserted.set(offset, before + text.replaceAll("\n", lineEnd ?? "\n"));
  }

  hasInsertionAt(offset: number): boolean {
    return this.#inserted.has(offset);
  }

  /** Spares comments, and the indentation that they need. A line that is left empty goes too. */
  erase(start: number, end: number): void {
    let isIndentation = false;
    for (let offset = start; offset < end; offset++) {
      const character = this.text.charAt(offset);
      isIndentation = character === "\n" || (isIndentation && /\s/.test(character));
      if (!isIndentation && !this.#inComments.has(offset)) this.#erased.add(offset);
    }
  }

  replace(start: number, end: number, text: string): void {
    this.erase(start, end);
    this.insert(start, text);
  }

  lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf("\n", offset - 1) + 1;
  }

  /** A comment that starts on a line belongs to it, however far it runs. */
  lineEnd(offset: number): number {
    const end = this.outline.indexOf("\n", offset);
    return end < 0 ? this.outline.length : end;
  }

  /** Whether a list or a map is written in brackets, and not by indentation. */
  isInBrackets({ place }: Node): boolean {
    return /[[{]/.test(this.outline.charAt(place.start));
  }

  /** Where a node's own text ends, short of the comments and blank lines after it. */
  endOf({ place: { start, end } }: Pick<Node, "place">): number {
    return start + this.outline.slice(start, end).trimEnd().length;
  }

  toBytes(): Uint8Array {
    const lines = Array.from(this.text.matchAll(/[^\n]*\n|[^\n]+$/g), ({ 0: line, index }) =>
      this.#render(index, index + line.length),
    );
    const last = this.#inserted.get(this.text.length) ?? "";
    const text = this.#mark + lines.join("") + last;
    if (this.#encoding === "utf-8") return Buffer.from(text);
    const bytes = Buffer.from(text, "utf16le");
    return this.#encoding === "utf-16be" ? bytes.swap16() : bytes;
  }

  #render(start: number, end: number): string {
    let [line, isCut] = ["", false];
    for (let offset = start; offset < end; offset++) {
      const isErased = this.#erased.has(offset);
      isCut ||= isErased;
      line += (this.#inserted.get(offset) ?? "") + (isErased ? "" : this.#characters[offset]);
    }
    return isCut && line.trim() === "" ? "" : line;
  }
}

/** A file's value as it is written, with no secret masked. */
export function parse(bytes: Uint8Array, syntax: Syntax): { text: string; root: Node } {
  const { text, fault } = decode(bytes);
  const problems: Problem[] = [];
  try {
    const read = syntax === "json" ? parseJson : parseYaml;
    const file = new SourceFile("", "", text);
    const nothing: Node = { kind: "scalar", place: startOf(file), value: null, text: "" };
    const root = fault ? undefined : (read(file, text, problems) ?? nothing);
    if (root && problems.length === 0) return { text, root };
  } catch (error) {
    if (!(error instanceof ParseFailure)) throw error;
  }
  throw new EditFailure(`it is not valid ${syntax.toUpperCase()}`);
}

function blotted(text: string, root: Node): string {
  const characters = text.split("");
  const blot = ({ start, end }: Node["place"]) =>
    characters.fill(WORD, start, start + text.slice(start, end).trimEnd().length);
  const visit = (node: Node): void => {
    if (node.kind === "scalar") blot(node.place);
    if (node.kind === "list") node.items.forEach(visit);
    if (node.kind !== "map") return;
    for (const entry of node.entries.values()) {
      blot(entry.key);
      visit(entry.node);
    }
  };
  visit(root);
  return characters.join("");
}
