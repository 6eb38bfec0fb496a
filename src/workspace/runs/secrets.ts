import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { base64Within } from "../../finding/base64.js";
import { findSecrets, mask } from "../../finding/secrets.js";
import type { RunRecord } from "../../generated/types.js";
import { rawOf, textOf } from "../names.js";
import { throughColours } from "./colours.js";

export type SecretPlaces = NonNullable<RunRecord["secretsAt"]>;

/** A shorter value, such as `true` or `dev`, is in every file by chance. */
const SHORTEST_VALUE = 6;
/** For one line of several, which may be as common as `"version": 1,`. */
const SHORTEST_LINE = 16;
const LONGEST_CUT = 80;

/** The values of a run's slots, to search for and to mask. They are held in memory only. */
export class Secrets {
  /** The slot of each spelling. A spelling has one character for each byte. */
  readonly #slots: ReadonlyMap<string, string>;
  readonly #texts: readonly string[];
  /** Of the spellings. */
  readonly longest: number;

  private constructor(
    spellings: readonly (readonly [spelling: string, slot: string])[],
    /** The slots whose values are too short to search for. */
    readonly tooShort: readonly string[] = [],
  ) {
    this.#slots = new Map(spellings);
    const texts = [...this.#slots.keys()].map(textOf);
    // A host's name reaches the proxy in lower case.
    this.#texts = [...new Set([...texts, ...texts.map((text) => text.toLowerCase())])];
    this.longest = spellings.reduce((most, [{ length }]) => Math.max(most, length), 0);
  }

  static of(values: Readonly<Record<string, string>>): Secrets {
    const slots = Object.entries(values).map(([slot, value]) => ({ slot, value: value.trim() }));
    const isShort = ({ value }: { value: string }) => value.length < SHORTEST_VALUE;
    return new Secrets(
      slots
        .filter((each) => !isShort(each))
        .flatMap(({ slot, value }) => spellingsOf(value).map((each) => [each, slot] as const)),
      slots.filter(isShort).map(({ slot }) => slot),
    );
  }

  /** Those that a saved patch holds. Its record has only their places, so they are read from there. */
  static async in(patch: string, places: SecretPlaces): Promise<Secrets> {
    const spellings: [string, string][] = [];
    for (const { offset, length } of places) {
      const bytes = await buffer(
        createReadStream(patch, { start: offset, end: offset + length - 1 }),
      );
      const spelling = bytes.toString("latin1");
      if (spelling) spellings.push([spelling, ""], [unquoted(spelling), ""]);
    }
    return new Secrets(spellings);
  }

  get isEmpty(): boolean {
    return this.#slots.size === 0;
  }

  /** Takes one stream's chunks in turn, a character for each byte, and gives where each spelling first is. */
  searcher(): (chunk: string) => { slot: string; offset: number; length: number }[] {
    const unseen = new Map(this.#slots);
    let [tail, start] = ["", 0];
    return (chunk) => {
      const window = tail + chunk;
      const found = [];
      for (const [spelling, slot] of unseen) {
        const at = window.indexOf(spelling);
        if (at < 0) continue;
        unseen.delete(spelling);
        found.push({ slot, offset: start + at, length: spelling.length });
      }
      tail = window.slice(Math.max(window.length - this.longest, 0));
      start += window.length - tail.length;
      return found;
    };
  }

  /** Also masks the start of a value that a message has cut short. */
  readonly mask = (text: string): string => {
    const cut = [...text.matchAll(/…/g)].flatMap(({ index: end }) => {
      for (let start = Math.max(end - LONGEST_CUT, 0); start <= end - SHORTEST_VALUE; start++)
        if (this.#texts.some((each) => each.startsWith(text.slice(start, end))))
          return { start, end };
      return [];
    });
    return mask(text, [...this.spansIn(text), ...cut]);
  };

  /** Also masks what has the shape of a known kind of token. */
  readonly maskAll = (text: string): string =>
    mask(this.mask(text), throughColours(text, findSecrets));

  /** Where a value begins that `text` ends too soon to hold, or else the end of `text`. */
  unendedAt(text: string): number {
    const spans = throughColours(text, (each) => this.#unended(each, 1));
    return Math.min(text.length, ...spans.map(({ start }) => start));
  }

  /** That start of a value, unless it is short enough to be there by chance. */
  cutAtEnd(text: string): { start: number; end: number }[] {
    return throughColours(text, (each) => this.#unended(each, SHORTEST_VALUE));
  }

  #unended(text: string, shortest: number): { start: number; end: number }[] {
    let first = text.length;
    for (const each of this.#texts) {
      let at = text.indexOf(each.charAt(0), text.length - each.length + 1);
      while (at >= 0 && !each.startsWith(text.slice(at))) at = text.indexOf(each.charAt(0), at + 1);
      if (at >= 0) first = Math.min(first, at);
    }
    return text.length - first >= shortest ? [{ start: first, end: text.length }] : [];
  }

  /** Holds back the end of each chunk, where a value may begin. */
  async *masking(chunks: AsyncIterable<string>): AsyncGenerator<string> {
    let [tail, maskedTail] = ["", ""];
    for await (const chunk of chunks) {
      const window = tail + chunk;
      const masked = mask(maskedTail + chunk, this.spansIn(window));
      const settled = Math.max(window.length - this.longest, 0);
      [tail, maskedTail] = [window.slice(settled), masked.slice(settled)];
      yield masked.slice(0, settled);
    }
    yield maskedTail;
  }

  spansIn(text: string): { start: number; end: number }[] {
    return throughColours(text, (each) => this.#exactlyIn(each));
  }

  #exactlyIn(text: string): { start: number; end: number }[] {
    return this.#texts.flatMap((each) => {
      const spans = [];
      for (let at = text.indexOf(each); at >= 0; at = text.indexOf(each, at + each.length))
        spans.push({ start: at, end: at + each.length });
      return spans;
    });
  }
}

/** How ordinary programs write a value. One that means to hide it has endless other ways. */
function spellingsOf(value: string): string[] {
  const raw = rawOf(value);
  const bytes = Buffer.from(value);
  const hex = bytes.toString("hex");
  const wrapped = (width: number) =>
    base64Within(bytes, 0).replace(new RegExp(`.{${width}}(?=.)`, "g"), "$&\n");
  const base64 = [0, 1, 2].map((shift) => base64Within(bytes, shift));
  return [
    ...[raw, wrapped(76), wrapped(64)].flatMap(withLines),
    quoted(raw),
    ...inJson(value).map(rawOf),
    ...inUrls(raw),
    Buffer.from(value, "utf16le").toString("latin1").replace(/\0$/, ""),
    hex,
    hex.toUpperCase(),
    ...base64,
    ...base64.map((each) => each.replaceAll("+", "-").replaceAll("/", "_")),
  ];
}

const hexOf = (unit: string, width: number) => unit.charCodeAt(0).toString(16).padStart(width, "0");

/** As JavaScript, Python, Go and PHP write it. */
function inJson(value: string): string[] {
  const plain = JSON.stringify(value).slice(1, -1);
  const escaping = (units: RegExp) => plain.replace(units, (unit) => `\\u${hexOf(unit, 4)}`);
  const ascii = escaping(/[^ -~]/g);
  return [plain, ascii, escaping(/[<>&]/g), ascii.replaceAll("/", "\\/")];
}

/** What is left unescaped by RFC 3986, JavaScript, Python, a form, PHP and a URL's password. */
const URL_MARKS = ["~", "~!*'()", "~/", "*", "", "~!*'()$&+,%"];

function inUrls(raw: string): string[] {
  return URL_MARKS.flatMap((marks) =>
    ["%20", "+"].map((space) =>
      raw.replace(/[^\w.-]/g, (byte) => {
        if (byte === " ") return space;
        return marks.includes(byte) ? byte : `%${hexOf(byte, 2).toUpperCase()}`;
      }),
    ),
  );
}

/** A patch marks each line that it adds, and a config indents them. A key's BEGIN line is no secret. */
function withLines(text: string): string[] {
  const lines = text.split("\n").map((line) => line.trim());
  const telling = lines.filter((line) => line.length >= SHORTEST_LINE && !line.startsWith("-----"));
  return [text, text.replaceAll("\n", "\n+"), ...telling];
}

const [ESCAPED, ESCAPES] = ['\x07\b\t\n\v\f\r"\\', 'abtnvfr"\\'];

/** As git writes a file's name in a patch. */
const quoted = (raw: string) =>
  raw.replace(/[^ -~]|["\\]/g, (byte) => {
    const octal = byte.charCodeAt(0).toString(8).padStart(3, "0");
    return `\\${ESCAPES[ESCAPED.indexOf(byte)] ?? octal}`;
  });

const unquoted = (raw: string) =>
  raw.replace(
    /\\([0-3][0-7]{2}|[abtnvfr"\\])/g,
    (_, code: string) =>
      ESCAPED[ESCAPES.indexOf(code)] ?? String.fromCharCode(Number.parseInt(code, 8)),
  );
