import { coerce } from "../document/coerce.js";
import type { Node } from "../document/node.js";
import type { Grant } from "../envelope/grant.js";
import { parsePort } from "../envelope/target.js";
import type { Place } from "../finding/place.js";
import type { NativeGrant, Remark } from "./sandbox.js";

const PLACEHOLDER = /\{\{|\$[{(A-Za-z_]/;

/** Collects what one sandbox's settings grant. */
export class Tally {
  readonly granted: NativeGrant[] = [];
  readonly remarks: Remark[] = [];
  readonly #unresolved = new Set<string>();

  /** A view of a file's value, which reports to this tally. */
  read(node: Node, name = ""): Setting {
    return new Setting(node, node.place, name, this);
  }

  grant(grant: Grant, at: Place, cause: string, more: Partial<NativeGrant> = {}): void {
    this.granted.push({ grant, at, cause, ...more });
  }

  unresolved(name: string, at: Place, cause: string): void {
    if (!this.#unresolved.has(name)) this.grant({ kind: "unresolved", name }, at, cause);
    this.#unresolved.add(name);
  }
}

/**
 * One spot in a file that has no schema of ours. Asking for a type that it does not have gives
 * nothing and records an unresolved grant, so that no reader can take a bad value for a closed door.
 */
export class Setting {
  constructor(
    readonly node: Node | undefined,
    /** Its key, or the nearest key above it. */
    readonly key: Place,
    /** The keys that lead to it. List positions are left out, so that reordering changes no grant. */
    readonly name: string,
    private readonly tally: Tally,
  ) {}

  get isGiven(): boolean {
    return this.node !== undefined && !(this.node.kind === "scalar" && this.node.value === null);
  }

  /** A scalar's text, with no judgement of it. A secret is masked. */
  get written(): string | undefined {
    return this.node?.kind === "scalar" ? this.node.text : undefined;
  }

  get place(): Place {
    return this.node?.kind === "scalar" ? this.node.place : this.key;
  }

  get(...path: readonly string[]): Setting {
    return path.reduce((setting: Setting, step) => setting.#child(step), this);
  }

  /** This setting, or the one that applies where it is left out. */
  or(fallback: Setting): Setting {
    return this.isGiven ? this : fallback;
  }

  entries(): [name: string, setting: Setting][] {
    if (this.node?.kind !== "map") return this.doubt("a map") ?? [];
    return Array.from(this.node.entries.keys(), (name) => [name, this.#child(name)]);
  }

  items(): Setting[] {
    if (this.node?.kind !== "list") return this.doubt("a list") ?? [];
    return this.node.items.map((item) => new Setting(item, item.place, this.name, this.tally));
  }

  /** For what may be written once or as a list. */
  oneOrMore(): Setting[] {
    return this.node?.kind === "map" ? [this] : this.items();
  }

  text(): string | undefined {
    const { node } = this;
    const isText = this.isGiven && node?.kind === "scalar" && !PLACEHOLDER.test(node.text);
    return isText ? node.text.trim() : this.doubt("plain text");
  }

  texts(): string[] {
    return this.items().flatMap((item) => item.text() ?? []);
  }

  flag(): boolean | undefined {
    const value = this.#as("boolean");
    return typeof value === "boolean" ? value : this.doubt("true or false");
  }

  count(least = 1): number | undefined {
    const value = this.#as("number");
    const isCount = typeof value === "number" && Number.isSafeInteger(value) && value >= least;
    return isCount ? value : this.doubt(`a whole number of at least ${least}`);
  }

  port(): number | undefined {
    return parsePort(String(this.#as("number"))) ?? this.doubt("a port");
  }

  /** Records that the value, if there is one, is not what it should be. */
  doubt(expected: string): undefined {
    if (!this.isGiven) return;
    const name = this.name || "the file";
    const value = this.node?.kind === "scalar" ? `=${this.node.text.slice(0, 200)}` : "";
    this.tally.unresolved(`${name}${value}`, this.place, `since ${name} is not ${expected}`);
  }

  #as(type: "boolean" | "number"): unknown {
    const node = this.node && coerce(this.node, { type });
    return node?.kind === "scalar" ? node.value : undefined;
  }

  #child(step: string): Setting {
    const entry = this.node?.kind === "map" ? this.node.entries.get(step) : this.doubt("a map");
    const name = this.name ? `${this.name}.${step}` : step;
    return new Setting(entry?.node, entry?.key ?? this.key, name, this.tally);
  }
}

/** The grant for a secret whose name need not be a variable's. */
export function secretNamed(name: string): Grant {
  return { kind: "secret", name: name.replace(/\W/g, "_").replace(/^(?=\d|$)/, "_") };
}
