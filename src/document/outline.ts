// The parts of a text, found without parsing it, so that a large file costs little time and memory.
import { visit } from "jsonc-parser";
import { MAX_DEPTH } from "./limits.js";

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A key at the top of a document. Its span runs over its value. */
export interface TopKey extends Span {
  readonly name: string;
  /** Its value, if that is one plain word. */
  readonly word?: string;
  /** Its value's items, if that is a list of maps. */
  readonly items?: readonly Span[];
}

/** Nothing in YAML runs on past such a line. Directives belong to the document after them. */
const DOCUMENT_START = /(?<![^\n])(?:%[^\n]*\n){0,8}---(?![^ \t\n])/g;

export function* yamlSpans(text: string): Generator<Span> {
  let start = 0;
  for (const { index } of text.matchAll(DOCUMENT_START)) {
    if (index > start) yield { start, end: index };
    start = index;
  }
  yield { start, end: text.length };
}

/** Each of the JSON objects that follow one another in a text, as `jq` prints them. */
export function jsonSpans(text: string): Span[] {
  const starts = Array.from(text.matchAll(/(?<=\}\n)\{/g), ({ index }) => index);
  return [0, ...starts].map((start, index) => ({ start, end: starts[index] ?? text.length }));
}

/** The keys at the top of one document: none for a list. Undefined where only a parser could tell. */
export function topKeys(text: string): TopKey[] | undefined {
  return /^\s*[[{]/.test(text) ? jsonKeys(text) : yamlKeys(text);
}

const UNINDENTED = /(?<![^\n])(?!---[ \t]*(?:#|\n|$)|\.\.\.\s*(?:\n|$)|-[ \n])[^\s#][^\n]*/g;
const PLAIN_KEY = /^(["']?)(\w[\w./@-]*)\1 *:(?:[ \t]+(["']?)([\w./-]+)\3[ \t]*$|[ \t]|$)/;

/** A line inside a quoted text may look like a key too, so a key may be too many and is never missed. */
function yamlKeys(text: string): TopKey[] | undefined {
  const isIndented = /^(?!---)([ \t]*)[^\s#]/m.exec(text)?.[1];
  if (isIndented || /[\u0085\u2028\u2029](?![ \n])/.test(text)) return undefined;
  const keys: Omit<TopKey, "end">[] = [];
  for (const { 0: line, index } of text.matchAll(UNINDENTED)) {
    const [, , name, , word] = PLAIN_KEY.exec(line) ?? [];
    if (!name) return undefined;
    keys.push({ name, word, start: index });
  }
  return keys.map((key, index) => {
    const span = { ...key, end: keys[index + 1]?.start ?? text.length };
    return key.name === "items" ? { ...span, items: yamlItems(text, span) } : span;
  });
}

/** Each item is a list of one by itself. A cut inside a value leaves a piece that does not parse. */
function yamlItems(text: string, { start, end }: Span): Span[] | undefined {
  const body = text.slice(start, end);
  const first = /^(?!items:\s*$)( *)(?=[^\s#])(-\s)?/m.exec(body);
  if (!first?.[2]) return undefined;
  const dashes = body.matchAll(new RegExp(String.raw`(?<=\n) {${first[1]?.length}}-\s`, "g"));
  const starts = Array.from(dashes, ({ index }) => start + index);
  return starts.map((each, index) => ({ start: each, end: starts[index + 1] ?? end }));
}

function jsonKeys(text: string): TopKey[] | undefined {
  const keys: { name: string; start: number; word?: string; items?: Span[] }[] = [];
  let [depth, itemStart, isInItems] = [0, 0, false];
  const stop = () => {
    throw new SyntaxError();
  };
  const enter = () => void (++depth > MAX_DEPTH && stop());
  try {
    visit(text, {
      onObjectBegin(offset) {
        if (depth === 2) itemStart = offset;
        enter();
      },
      onObjectEnd(offset) {
        if (--depth === 2 && isInItems)
          keys.at(-1)?.items?.push({ start: itemStart, end: offset + 1 });
      },
      onArrayBegin() {
        const key = keys.at(-1);
        if (depth === 2 && isInItems && key) key.items = undefined;
        if (depth === 1 && isInItems && key) key.items = [];
        enter();
      },
      onArrayEnd: () => void depth--,
      onObjectProperty(name, start) {
        if (depth !== 1) return;
        keys.push({ name, start });
        isInItems = name === "items";
      },
      onLiteralValue(value) {
        const key = depth === 1 && keys.at(-1);
        if (key) key.word = String(value);
      },
      onError: stop,
    });
  } catch {
    return undefined;
  }
  return keys.map((key, index) => ({ ...key, end: keys[index + 1]?.start ?? text.length }));
}
