import { Budget, MAX_DEPTH, tooDeep } from "../../../document/limits.js";
import type { MapEntry, Node } from "../../../document/node.js";
import { ParseFailure } from "../../../document/problem.js";
import { type Place, type SourceFile, startOf } from "../../../finding/place.js";

const BLANK = /\s+|#.*/y;
const NAME = /[A-Za-z_]\w*/y;
const KEYWORD = /([A-Za-z_]\w*)\s*=/y;
const NEXT_CALL = /^(?:prefix_rule|network_rule|host_executable)\(/gm;
const OPENING = /(r?)("""|'''|"|')/y;
const ESCAPES = new Map(Object.entries({ n: "\n", t: "\t", r: "\r", "\n": "" }));
const POSITIONS = new Map([
  ["prefix_rule", ["pattern", "decision"]],
  ["network_rule", ["host", "protocol", "decision"]],
  ["host_executable", ["name", "paths"]],
]);

/** Reads a file of rules into a list of calls for each function, and all else into `unread`. */
export function parseRules(file: SourceFile, text: string): Node {
  return new RuleParser(file, text).all();
}

/** Rules are Starlark. We run none of it, and read calls whose arguments are texts and lists. */
class RuleParser {
  #at = 0;
  readonly #budget = new Budget();

  constructor(
    private readonly file: SourceFile,
    private readonly text: string,
  ) {}

  all(): Node {
    const calls = new Map([...POSITIONS.keys(), "unread"].map((name) => [name, [] as Node[]]));
    while (this.#skip() < this.text.length) {
      if (this.#string()) continue;
      const start = this.#at;
      const name = this.#take(NAME)?.[0] ?? "";
      const [place, positions] = [this.#from(start), POSITIONS.get(name)];
      const call = positions && this.#sign("(") ? this.#call(positions, place) : undefined;
      calls.get(call ? name : "unread")?.push(call ?? this.#unread(start));
    }
    const place = startOf(this.file);
    const entries = new Map<string, MapEntry>();
    for (const [name, items] of calls)
      entries.set(name, { key: place, node: { kind: "list", place, items } });
    return { kind: "map", place, entries };
  }

  /** All up to the next line that starts a call. */
  #unread(start: number): Node {
    this.#at = Math.max(this.#at, start + 1);
    const next = this.#take(NEXT_CALL);
    this.#at = next ? next.index : this.text.length;
    const place = { file: this.file, start, end: start };
    const text = this.text.slice(start, this.#at).trim();
    this.#budget.spend(place, 1, 0);
    return { kind: "scalar", place, value: text, text };
  }

  #call(positions: readonly string[], place: Place): Node | undefined {
    const entries = new Map<string, MapEntry>();
    const isPlain = this.#until(")", () => {
      const start = this.#skip();
      const given = this.#take(KEYWORD)?.[1];
      const name = given ?? positions[entries.size] ?? `${entries.size}`;
      const [key, node] = [this.#from(start), this.#value(1)];
      return node && !entries.has(name) && entries.set(name, { key, node });
    });
    this.#budget.spend(place, 1, 0);
    return isPlain ? { kind: "map", place, entries } : undefined;
  }

  #value(depth: number): Node | undefined {
    const place = this.#from(this.#skip());
    this.#budget.spend(place, 1, 0);
    if (!this.#sign("[")) return this.#string();
    if (depth >= MAX_DEPTH) throw tooDeep(place);
    const items: Node[] = [];
    const isPlain = this.#until("]", () => {
      const item = this.#value(depth + 1);
      return item && items.push(item);
    });
    return isPlain ? { kind: "list", place, items } : undefined;
  }

  #string(): Node | undefined {
    const start = this.#at;
    const [, raw, mark] = this.#take(OPENING) ?? [];
    if (!mark) return undefined;
    const first = this.#at;
    for (; !this.text.startsWith(mark, this.#at); this.#at++) {
      const letter = this.text[this.#at];
      if (letter === undefined || (letter === "\n" && mark.length === 1))
        throw new ParseFailure(this.#from(start), "the quote is never closed");
      if (letter === "\\") this.#at++;
    }
    const written = this.text.slice(first, this.#at);
    this.#at += mark.length;
    const text = raw
      ? written
      : written.replace(/\\(["'\\ntr\n])/g, (_, letter) => ESCAPES.get(letter) ?? letter);
    return { kind: "scalar", place: this.#from(start), value: text, text };
  }

  /** False once an item is not plain. */
  #until(end: string, readItem: () => unknown): boolean {
    const opening = this.#from(this.#at - 1);
    while (!this.#sign(end)) {
      const isRead = readItem();
      if (isRead && this.#sign(end)) break;
      if (this.#skip() >= this.text.length)
        throw new ParseFailure(opening, "the bracket is never closed");
      if (!isRead || !this.#sign(",")) return false;
    }
    return true;
  }

  #sign(sign: string): boolean {
    const isNext = this.text[this.#skip()] === sign;
    if (isNext) this.#at++;
    return isNext;
  }

  #skip(): number {
    while (this.#take(BLANK));
    return this.#at;
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }

  #from(start: number): Place {
    return { file: this.file, start, end: Math.min(this.#at, this.text.length) };
  }
}
