import type { Place, SourceFile } from "../finding/place.js";
import {
  findAssignedSecrets,
  findSecretArguments,
  findSecrets,
  holdsSecret,
  isNamedSecret,
  isReference,
  isSecretName,
  mask,
  NAMED_VALUE,
  type SecretSpan,
} from "../finding/secrets.js";
import {
  childOf,
  type MapEntry,
  type MapNode,
  mapChildren,
  type Node,
  type ScalarNode,
} from "./node.js";

export interface FoundSecret {
  readonly at: Place;
  readonly kind: string;
}

const SLOTS = "secretSlots";
/** The slots, also misspelt or at the top level. */
const SLOTS_PATH = /^(?:trustEnvelope\/)?secrets?(?:_?slots?)?$/i;
/** A brokered secret, or a key of one that takes a name alone. */
const BROKERED_NAME_PATH =
  /^trustEnvelope\/brokeredSecrets(?:\/\d+(?:\/(?:name|header|username))?)?$/;
const BROKERED = "brokeredSecrets";
const HOST_LISTS = ["allowedEgressDomains", "allowedRequests", "expectedRefusals", BROKERED];
const COMMENT = /(?<=^|\s)(?:#|\/\/).*/g;
/** `NAME=value` or `NAME:value`, where only a name belongs. */
const FILLED_IN = /^\s*([\w.-]+)\s*[=:]\s*["']?([^\s"'$<{•].*)/ds;
const LOGIN = /^[^\s:/@]+:([^\s/@]+)@/d;

/**
 * Hides every secret in a parsed file and in its text, as soon as it is read. No message, excerpt
 * or report can then hold one, whoever writes it.
 */
export function maskDocument(
  file: SourceFile,
  root: Node | undefined,
): { root?: Node; secrets: FoundSecret[] } {
  const masker = new Masker(slotNames(root), childOf(root, "trustEnvelope") !== undefined);
  let masked = root && masker.node(root, []);
  // An alias can show that a value is a secret only after its anchor was passed.
  if (root && masker.secrets.length > 0) masked = masker.node(root, []);
  file.text = mask(file.text, masker.hidden);
  // What is left stands in comments, or in a file that did not parse.
  const known = findSecrets(file.text);
  const inText = [...known, ...assignedInComments(mask(file.text, known))];
  file.text = mask(file.text, inText);
  const loose = inText.map(({ kind, start, end }) => ({ kind, at: { file, start, end } }));
  return { root: masked, secrets: [...masker.secrets, ...loose] };
}

function assignedInComments(text: string): SecretSpan[] {
  if (!text.includes("=")) return [];
  return [...text.matchAll(COMMENT)].flatMap(({ 0: comment, index }) =>
    findAssignedSecrets(comment).map(({ kind, start, end }) => ({
      kind,
      start: index + start,
      end: index + end,
    })),
  );
}

/** Whatever these are called, the template itself says that they are secrets. */
function slotNames(root: Node | undefined): Set<string> {
  const itemsOf = (key: string) => {
    const list = childOf(childOf(root, "trustEnvelope"), key);
    return list?.kind === "list" ? list.items : [];
  };
  const names = [...itemsOf(SLOTS), ...itemsOf(BROKERED).map((item) => childOf(item, "name"))];
  return new Set(names.flatMap((name) => (name?.kind === "scalar" ? name.text.trim() : [])));
}

class Masker {
  readonly secrets: FoundSecret[] = [];
  readonly hidden: Place[] = [];
  /** Where each secret is written. An alias repeats a value, but it is reported once. */
  readonly #reported = new Set<number>();
  readonly #hiddenWhole = new Set<number>();

  constructor(
    private readonly slots: ReadonlySet<string>,
    /** Other files have a `secrets` map of their own, which holds no values. */
    private readonly isTemplate: boolean,
  ) {}

  node(node: Node, path: readonly string[]): Node {
    if (node.kind === "scalar") return this.#scalar(node, path);
    if (this.#isMisshapenSecret(node, path)) return this.#blanked(node);
    const masked = mapChildren(node, (child, step) =>
      this.node(child, [...path, nameOf(node, step)]),
    );
    return masked.kind === "map" ? this.#keys(masked, path) : masked;
  }

  /** A slot written as a map, or a secret variable that is no text. The schema check reports both. */
  #isMisshapenSecret({ kind }: Node, path: readonly string[]): boolean {
    if (!this.isTemplate) return false;
    if (kind === "map" && isInSlots(path)) return true;
    const [top, name = ""] = path;
    return top === "env" && path.length === 2 && (isSecretName(name) || this.slots.has(name));
  }

  #blanked(node: Node): Node {
    if (node.kind !== "scalar") return mapChildren(node, (child) => this.#blanked(child));
    this.hidden.push(node.place, node.anchor ?? node.place);
    const text = mask(node.text, [{ start: 0, end: node.text.length }]);
    return { ...node, value: text, text };
  }

  #keys(node: MapNode, path: readonly string[]): MapNode {
    const names = [...node.entries.keys()];
    if (!names.some(mayHoldSecret)) return node;
    const entries = Array.from(node.entries, ([name, entry]): [string, MapEntry] => {
      const spans = [...findSecrets(name), ...misplacedSecrets(name, path)];
      const [secret] = spans;
      if (secret) this.#hide(entry.key, entry.key.start, secret.kind);
      return [mask(name, spans), entry];
    });
    return { ...node, entries: new Map(entries) };
  }

  #scalar(node: ScalarNode, path: readonly string[]): ScalarNode {
    const { text } = node;
    const name = path.at(-1) ?? "";
    const parent = path.at(-2) ?? "";
    const origin = (node.anchor ?? node.place).start;
    const spans = secretsIn(text, path);
    const first = spans[0];
    const isNamed = holdsSecret(name, text) || (parent === "env" && this.slots.has(name));
    if (isNamed && isLiteral(node, name, parent)) this.#hiddenWhole.add(origin);
    // A brokered entry has no `value`, and the path holds the entry's name in that key's place.
    if (path[1] === BROKERED && this.slots.has(name) && !isBrokeredName(path) && !isReference(text))
      this.#hiddenWhole.add(origin);
    const isWhole = this.#hiddenWhole.has(origin);
    if (!first && !isWhole) return node;
    this.#hide(node.place, origin, first?.kind ?? NAMED_VALUE);
    const masked = mask(text, isWhole ? [{ start: 0, end: text.length }] : spans);
    return { ...node, value: masked, text: masked, unmasked: text };
  }

  #hide(at: Place, origin: number, kind: string): void {
    this.hidden.push(at);
    if (!this.#reported.has(origin)) this.secrets.push({ at, kind });
    this.#reported.add(origin);
  }
}

function secretsIn(text: string, path: readonly string[]): SecretSpan[] {
  const spans = mayHoldSecret(text)
    ? [...findSecrets(text), ...findAssignedSecrets(text), ...misplacedSecrets(text, path)]
    : [];
  const isScript = path.length === 2 && path[0] === "setup" && path[1] === "run";
  return isScript ? [...spans, ...findSecretArguments(text)] : spans;
}

/** Most texts can be passed over at a glance: an assignment and a login each need one of these signs. */
function mayHoldSecret(text: string): boolean {
  return /[=:]/.test(text) || findSecrets(text).length > 0;
}

/** In `{ name: API_TOKEN, value: abc }`, the value's real name stands beside it. */
function nameOf(parent: Node, step: string): string {
  const name = step === "value" ? childOf(parent, "name") : undefined;
  return name?.kind === "scalar" ? name.text : step;
}

/** Under a secret-like key, a reference is harmless, and outside an environment so is prose. */
function isLiteral({ value, text }: ScalarNode, name: string, parent: string): boolean {
  if (value === null || typeof value === "boolean" || /^(?:<|$)/.test(text) || isReference(text))
    return false;
  if (/env(?:ironment)?$/i.test(parent)) return true;
  return text.length >= 8 && !/\s|^[A-Z_]+\d?$/.test(text) && isNamedSecret(name, text);
}

function isInSlots(path: readonly string[]): boolean {
  return path.length <= 3 && SLOTS_PATH.test(path.join("/").replace(/\/\d+$/, ""));
}

function isBrokeredName(path: readonly string[]): boolean {
  return path[1] === BROKERED && BROKERED_NAME_PATH.test(path.join("/"));
}

/** A slot that was filled in, a variable with no space after its colon, or a host with a login. */
function misplacedSecrets(text: string, path: readonly string[]): SecretSpan[] {
  const spanOf = (kind: string, indices?: [number, number]) =>
    indices ? [{ kind, start: indices[0], end: indices[1] }] : [];
  const isSlot = isInSlots(path) || isBrokeredName(path);
  if (!isSlot && path.some((step) => HOST_LISTS.includes(step)))
    return spanOf("a password in a URL", LOGIN.exec(text)?.indices?.[1]);
  const filled = isSlot || path.at(-1) === "env" ? FILLED_IN.exec(text) : null;
  return isSlot || holdsSecret(filled?.[1] ?? "", filled?.[2])
    ? spanOf(NAMED_VALUE, filled?.indices?.[2])
    : [];
}
