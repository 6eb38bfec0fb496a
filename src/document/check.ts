import type { ErrorObject } from "ajv";
import type { Place } from "../finding/place.js";
import { quote } from "../finding/words.js";
import { coerce } from "./coerce.js";
import { Field } from "./field.js";
import { describeInvalidValue, describePath } from "./invalid-value.js";
import { childOf, mapChildren, type Node, plainValue, unreadable } from "./node.js";
import type { Problem } from "./problem.js";
import { childSchema, type Format, namedProperty, type Schema } from "./schema.js";
import { adviseOnKey, respelling } from "./unknown-key.js";

export interface Checked<T> {
  /** Whatever does not fit the schema is unreadable here. */
  readonly fields: Field<T>;
  readonly problems: readonly Problem[];
}

/** Checks a value against its schema, and gives one problem for each fault. */
export function checkSchema<T>(parsed: Node, { schema, validate }: Format<T>): Checked<T> {
  const root = coerce(parsed, schema);
  const top = { ...root.place, end: root.place.start };
  if (validate(plainValue(root))) return { fields: new Field(root, top), problems: [] };

  const checker = new Checker(root, schema, top);
  const errors = validate.errors ?? [];
  // Unknown keys go first, since one of them may explain why another key is missing.
  for (const error of errors)
    if (error.keyword === "additionalProperties") checker.unknownKey(error);
  for (const error of errors) {
    if (error.keyword === "required") checker.missingKey(error);
    else if (error.keyword === "propertyNames") checker.invalidKey(error);
    else if (error.keyword === "not") checker.excludedKey(error);
    else if (!WRAPPERS.has(error.keyword) && error.propertyName === undefined)
      checker.invalidValue(error);
  }
  return {
    fields: new Field(checker.pruned(root, checker.doubts), top),
    problems: checker.problems,
  };
}

const WRAPPERS = new Set(["additionalProperties", "if"]);

/** A tree of the paths whose values cannot be trusted. */
interface Doubts {
  at?: Place;
  readonly below: Map<string, Doubts>;
}

interface Spot {
  readonly path: readonly string[];
  readonly node: Node | undefined;
  readonly key: Place;
  readonly schema: Schema;
}

export function pathOf({ instancePath }: ErrorObject): string[] {
  return instancePath
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

class Checker {
  readonly problems: Problem[] = [];
  readonly doubts: Doubts = { below: new Map() };

  constructor(
    private readonly root: Node,
    private readonly schema: Schema,
    private readonly top: Place,
  ) {}

  unknownKey(error: ErrorObject): void {
    const name: string = error.params.additionalProperty;
    const parent = this.#spot(pathOf(error));
    const { key } = this.#spot([...parent.path, name]);
    // What --set gives replaces a key of the template, and so cannot repeat it.
    const isWritten = (path: readonly string[]) => this.#spot(path).node?.place.file === key.file;
    const { hint, help, meant } = adviseOnKey(
      name,
      parent.path,
      parent.schema,
      this.schema,
      isWritten,
    );
    const inside = parent.path.length > 0 ? ` in ${describePath(parent.path)}` : "";
    const message = `unknown key ${quote(name)}${inside}${hint}`;
    const path = [...parent.path, name];
    const fix = respelling(path, parent.schema, isWritten);
    this.problems.push({ kind: "schema-unknown-key", at: key, message, subject: name, help, fix });
    this.#doubt(path, key);
    if (meant && !this.#spot(meant).node) this.#doubt(meant, key);
  }

  missingKey(error: ErrorObject): void {
    const name: string = error.params.missingProperty;
    const parent = this.#spot(pathOf(error));
    const isExplained = parent.node?.kind === "map" && parent.node.incomplete;
    // `else` applies when the key that `if` asks for is missing, which may be only a misspelling.
    const isBranchInDoubt = error.schemaPath.startsWith("#/else")
      ? this.schema.if?.required?.some((key) => this.doubts.below.has(key))
      : parent.schema.if?.required?.some((key) => this.#isDoubted([...parent.path, key]));
    if (!this.#doubt([...parent.path, name], parent.key) || isExplained || isBranchInDoubt) return;
    this.problems.push({
      kind: "schema-missing-key",
      at: parent.key,
      message: `${describePath(parent.path)} lacks the required key ${quote(name)}`,
      subject: [...parent.path, name].join("."),
      help: `Add ${name}. ${namedProperty(parent.schema, name)?.description ?? ""}`.trim(),
    });
  }

  /** A key that `then` forbids, since the one that `if` asks for is there. */
  excludedKey(error: ErrorObject): void {
    const { path, key } = this.#spot(pathOf(error));
    const other = this.#spot(path.slice(0, -1)).schema.if?.required?.[0] ?? "";
    if (!this.#doubt(path, key)) return;
    this.problems.push({
      kind: "schema-invalid-value",
      at: key,
      message: `${describePath(path)} cannot be given together with ${quote(other)}`,
      subject: path.join("."),
      help: "Remove one of the two.",
    });
  }

  invalidKey(error: ErrorObject): void {
    const name: string = error.params.propertyName;
    const parent = this.#spot(pathOf(error));
    const { path, key } = this.#spot([...parent.path, name]);
    this.#doubt(path, key);
    const expected = parent.schema.propertyNames?.patternErrorMessage;
    const message = `a key in ${describePath(parent.path)} must be ${expected}, not ${quote(name)}`;
    this.problems.push({ kind: "schema-invalid-value", at: key, message, subject: name });
  }

  invalidValue(error: ErrorObject): void {
    const { path, node, key, schema } = this.#spot(pathOf(error));
    if (!node || node.kind === "unreadable" || !this.#doubt(path, node.place)) return;
    this.problems.push({
      kind: "schema-invalid-value",
      at: node.place.start === node.place.end ? key : node.place,
      message: describeInvalidValue(error, path, node, schema),
      subject: path.join("."),
      help: schema.description,
    });
  }

  /** The node with an unreadable one at each doubted path, also where nothing stood. */
  pruned(node: Node, doubts: Doubts | undefined): Node {
    if (!doubts) return node;
    if (doubts.at) return unreadable(doubts.at);
    const result = mapChildren(node, (child, step) => this.pruned(child, doubts.below.get(step)));
    if (result.kind !== "map") return result;
    const entries = new Map(result.entries);
    for (const [name, { at = node.place }] of doubts.below) {
      if (!entries.has(name)) entries.set(name, { key: at, node: unreadable(at) });
    }
    return { ...result, entries };
  }

  /** Marks a path as not to be trusted. False if it already was. */
  #doubt(path: readonly string[], at: Place): boolean {
    let doubts = this.doubts;
    for (const step of path) {
      const next = doubts.below.get(step) ?? { below: new Map() };
      doubts.below.set(step, next);
      doubts = next;
    }
    const isNew = doubts.at === undefined;
    doubts.at ??= at;
    return isNew;
  }

  #isDoubted(path: readonly string[]): boolean {
    const below = (doubts: Doubts | undefined, step: string) => doubts?.below.get(step);
    return path.reduce(below, this.doubts) !== undefined;
  }

  #spot(path: readonly string[]): Spot {
    let spot: Spot = { path, node: this.root, key: this.top, schema: this.schema };
    for (const step of path) {
      const node = childOf(spot.node, step);
      const key = spot.node?.kind === "map" ? spot.node.entries.get(step)?.key : node?.place;
      spot = { path, node, key: key ?? spot.key, schema: childSchema(spot.schema, step) ?? {} };
    }
    return spot;
  }
}
