import { Budget, MAX_DEPTH, tooDeep } from "../../../document/limits.js";
import type { MapEntry, Node } from "../../../document/node.js";
import { ParseFailure } from "../../../document/problem.js";
import { type Place, type SourceFile, startOf } from "../../../finding/place.js";

const BLANK = /\s+|#.*/y;
const NAME = /[A-Za-z_]\w*/y;
const OPENING = /(r?)("""|'''|"|')/y;
const ESCAPES = new Map(Object.entries({ n: "\n", t: "\t", r: "\r", "\n": "" }));
const POSITIONS = new Map([
  ["prefix_rule", ["pattern", "decision"]],
  ["network_rule", ["host", "protocol", "decision"]],
  ["host_executable", ["name", "paths"]],
]);

/** Reads a file of rules into a list of calls for each function. */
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
    const calls = new Map([...POSITIONS.keys()].map((name) => [name, [] as Node[]]));
    while (this.#skip() < this.text.length) {
      if (this.#string()) continue;
      const start = this.#at;
      const name = this.#take(NAME)?.[0] ?? "";
      const place = this.#from(start);
      if (!calls.has(name) || !this.#sign("(")) throw this.#failure(place);
      calls.get(name)?.push(this.#call(POSITIONS.get(name) ?? [], place));
    }
    const place = startOf(this.file);
    const entries = new Map<string, MapEntry>();
    for (const [name, items] of calls)
      entries.set(name, { key: place, node: { kind: "list", place, items } });
    return { kind: "map", place, entries };
  }

  #call(positions: readonly string[], place: Place): Node {
    const entries = new Map<string, MapEntry>();
    this.#until(")", () => {
      const start = this.#skip();
      const given = this.#take(/([A-Za-z_]\w*)\s*=/y)?.[1];
      const name = given ?? positions[entries.size] ?? `${entries.size}`;
      const key = this.#from(start);
      if (entries.has(name)) throw new ParseFailure(key, `${name} is given twice`);
      entries.set(name, { key, node: this.#value(1) });
    });
    this.#budget.spend(place, 1, 0);
    return { kind: "map", place, entries };
  }

  #value(depth: number): Node {
    const place = this.#from(this.#skip());
    this.#budget.spend(place, 1, 0);
    const scalar = this.#string();
    if (scalar) return scalar;
    if (!this.#sign("[")) throw this.#failure(place);
    if (depth >= MAX_DEPTH) throw tooDeep(place);
    const items: Node[] = [];
    this.#until("]", () => items.push(this.#value(depth + 1)));
    return { kind: "list", place, items };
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

  #until(end: string, readItem: () => void): void {
    while (!this.#sign(end)) {
      readItem();
      if (this.#sign(end)) return;
      if (!this.#sign(",")) throw this.#failure(this.#from(this.#at));
    }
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

  #failure(at: Place): ParseFailure {
    const message = "this is not a plain rule, and sandpact runs no Starlark";
    return new ParseFailure(
      at,
      message,
      'Write each rule out, as in prefix_rule(pattern = ["make"]).',
    );
  }
}
