import {
  type Alias,
  isAlias,
  isCollection,
  isMap,
  isPair,
  isScalar,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
} from "yaml";
import type { Place, SourceFile } from "../finding/place.js";
import { addEntry } from "./add-entry.js";
import { Budget, MAX_DEPTH, tooDeep } from "./limits.js";
import type { MapEntry, MapNode, Node, ScalarNode } from "./node.js";
import { ParseFailure, type Problem } from "./problem.js";
import { composeYaml } from "./yaml-syntax.js";

/** Reads YAML, with anchors and merge keys. Undefined means that the file holds no value. */
export function parseYaml(
  file: SourceFile,
  text: string,
  problems: Problem[],
  tags?: readonly string[],
): Node | undefined {
  const contents = composeYaml(file, text, tags)?.contents;
  return contents ? new Converter(file, problems).convert(contents, 0) : undefined;
}

/** An anchored node, with what each alias of it costs. */
interface Anchored {
  readonly node: Node;
  readonly values: number;
  readonly characters: number;
  readonly height: number;
}

export class Converter {
  readonly #budget = new Budget();
  /** An anchor maps to undefined while its own node is being read. */
  readonly #anchors = new Map<string, Anchored | undefined>();
  #deepest = 0;

  constructor(
    private readonly file: SourceFile,
    private readonly problems: Problem[],
    /** Makes a problem of a merge key that Kubernetes and other readers take differently. */
    private readonly options: { doubtsMerges?: boolean } = {},
  ) {}

  convert(source: ParsedNode, depth: number): Node {
    if (isAlias(source)) return this.#alias(source, depth);
    if (!source.anchor) return this.#value(source, depth);
    const { values, characters } = this.#budget;
    const outerDeepest = this.#deepest;
    this.#deepest = depth;
    this.#anchors.set(source.anchor, undefined);
    const node = this.#value(source, depth);
    this.#anchors.set(source.anchor, {
      node,
      values: this.#budget.values - values,
      characters: this.#budget.characters - characters,
      height: this.#deepest - depth,
    });
    this.#deepest = Math.max(outerDeepest, this.#deepest);
    return node;
  }

  #place({ range: [start, end] }: ParsedNode): Place {
    return { file: this.file, start, end };
  }

  #reach(depth: number, at: Place): void {
    if (depth > MAX_DEPTH) throw tooDeep(at);
    this.#deepest = Math.max(this.#deepest, depth);
  }

  #alias(source: Alias.Parsed, depth: number): Node {
    const place = this.#place(source);
    const anchored = this.#anchors.get(source.source);
    if (!anchored) {
      const cause = this.#anchors.has(source.source)
        ? "stands inside its own anchor"
        : "has no anchor before it";
      throw new ParseFailure(
        place,
        `invalid YAML: this alias ${cause}`,
        "Put a value that starts with * in double quotes.",
      );
    }
    this.#budget.spend(place, anchored.values, anchored.characters);
    this.#reach(depth + anchored.height, place);
    const { node } = anchored;
    return node.kind === "scalar" ? { ...node, place, anchor: node.place } : { ...node, place };
  }

  #value(source: Exclude<ParsedNode, Alias.Parsed>, depth: number): Node {
    const node = this.#untagged(source, depth);
    return source.tag && /^!\w/.test(source.tag) ? { ...node, tag: source.tag } : node;
  }

  #untagged(source: Exclude<ParsedNode, Alias.Parsed>, depth: number): Node {
    const place = this.#place(source);
    this.#budget.spend(place, 1, isScalar(source) ? source.source.length : 0);
    if (isScalar(source)) return scalarOf(source, place);
    this.#reach(depth + 1, place);
    const written = { ...place, end: endOf(source) };
    if (isMap(source)) return this.#map(source, written, depth + 1);
    return {
      kind: "list",
      place: written,
      items: source.items.map((item) => this.convert(item, depth + 1)),
    };
  }

  #map(source: YAMLMap.Parsed, place: Place, depth: number): MapNode {
    const entries = new Map<string, MapEntry>();
    const merges = new Map<string, MapEntry>();
    for (const pair of source.items) {
      const key = this.#key(pair.key, depth);
      const node: Node = pair.value
        ? this.convert(pair.value, depth)
        : { kind: "scalar", place: key.place, value: null, text: "" };
      const isMerge = isScalar(pair.key) && pair.key.type === "PLAIN" && key.text === "<<";
      if (key.text === "<<") this.#doubt(pair.key, isMerge && overrides(node, entries));
      addEntry(isMerge ? merges : entries, key.text, { key: key.place, node }, this.problems);
    }
    const merged = merges.get("<<")?.node;
    return merged ? mergeInto(entries, merged, place) : { kind: "map", place, entries };
  }

  #doubt(key: ParsedNode, isLate: boolean): void {
    if (!this.options.doubtsMerges || !(isLate || key.tag)) return;
    const message = "YAML readers disagree on which values this merge key sets";
    const help = "Write a plain << as the first key of its map.";
    this.problems.push({ kind: "parse-error", at: this.#place(key), message, help });
  }

  #key(source: ParsedNode, depth: number): ScalarNode {
    const key = this.convert(source, depth);
    if (key.kind !== "scalar")
      throw new ParseFailure(key.place, "invalid YAML: a key must be plain text");
    // A key is not a value, but its text counts.
    this.#budget.spend(key.place, -1, 0);
    return key;
  }
}

/** A block ends with its last value, and not with the comments and line breaks that follow. */
function endOf(source: ParsedNode): number {
  const last = isCollection(source) && !source.flow ? source.items.at(-1) : undefined;
  if (!last) return source.range[1];
  return endOf(isPair(last) ? (last.value ?? last.key) : last);
}

function scalarOf({ value, source }: Scalar.Parsed, place: Place): ScalarNode {
  const isPlain = value === null || typeof value === "number" || typeof value === "boolean";
  return { kind: "scalar", place, value: isPlain ? value : source, text: source };
}

/** Whether a merge gives another value to a key before it. To kubectl it wins, and to kustomize not. */
function overrides(merged: Node, earlier: ReadonlyMap<string, MapEntry>): boolean {
  if (merged.kind === "list") return merged.items.some((item) => overrides(item, earlier));
  return [...(merged.kind === "map" ? merged.entries : [])].some(([name, { node }]) => {
    const own = earlier.get(name)?.node;
    return own && !(own.kind === "scalar" && node.kind === "scalar" && own.value === node.value);
  });
}

/** A map's own keys win over merged ones, and an earlier merged map over a later one. */
function mergeInto(entries: Map<string, MapEntry>, merged: Node, place: Place): MapNode {
  let incomplete = false;
  for (const source of merged.kind === "list" ? merged.items : [merged]) {
    if (source.kind === "scalar" || source.kind === "list") {
      throw new ParseFailure(source.place, "invalid YAML: << merges a map or a list of maps");
    }
    incomplete ||= source.kind === "unreadable" || source.incomplete === true;
    for (const [name, entry] of source.kind === "map" ? source.entries : []) {
      if (!entries.has(name)) entries.set(name, entry);
    }
  }
  return { kind: "map", place, entries, incomplete };
}
