import { join } from "node:path";
import { checkSchema } from "../document/check.js";
import type { Field } from "../document/field.js";
import { ParseFailure } from "../document/problem.js";
import { parseDocument, readText, type TextFile } from "../document/read.js";
import type { Fault } from "../finding/finding.js";
import { placeKey, startOf } from "../finding/place.js";
import { quote } from "../finding/words.js";
import * as gateFormat from "../generated/gate.js";
import type { GateHeader, RuntimeName } from "../generated/types.js";
import type { Entry, Tree } from "../source/tree.js";
import type { GatePolicy } from "./gate-policy.js";
import { howToSign, type Signable, signatureFaults } from "./gate-signature.js";
import type { TemplateFolder } from "./layout.js";
import { readListedGrants } from "./listed-grants.js";
import { bare } from "./ssh-signature.js";

export interface Gate extends Signable {
  /** Why it is no approval. One that has expired was one, so that is asked apart. */
  readonly faults: readonly Fault[];
}

export interface GateName {
  readonly name: string;
  readonly number: bigint;
}

/** What the gates of the built-in templates give as their approver. */
export const EXAMPLE_APPROVER = "no person (a model-written example)";

export const gateFileName = (number: bigint) => `trust-gate-v${number}.md`;

/** A folder's gate files, the newest first. */
export function gateNames(entries: readonly Pick<Entry, "name">[]): GateName[] {
  return entries
    .filter(({ name }) => name.startsWith("trust-gate-"))
    .flatMap(({ name }) => {
      const digits = /^trust-gate-v(\d+)\.md$/.exec(name)?.[1];
      return digits ? [{ name, number: BigInt(digits) }] : [];
    })
    .sort((a, b) => Number(b.number - a.number));
}

const dayInUtc = (time: number) => new Date(time).toISOString().slice(0, 10);

export function todayInUtc(): string {
  return dayInUtc(Date.now());
}

export function hasExpired(lastDay: string | undefined, today: string): boolean {
  return lastDay !== undefined && lastDay < today;
}

export function isInForce(gate: Gate, today: string): boolean {
  return gate.faults.length === 0 && !hasExpired(gate.header.get("expires").value, today);
}

/** Only the newest gate is ever read: an older one never stands in for it. */
export function readNewestGate(
  tree: Tree,
  folder: TemplateFolder,
  entries: readonly Entry[],
  runtime: RuntimeName | undefined,
  policy: GatePolicy,
): Gate | undefined {
  const [newest, ...older] = gateNames(entries);
  if (!newest) return undefined;
  const gate = parseGate(readText(tree, join(folder.path, newest.name)));
  const faults = [
    ...gate.faults,
    ...mismatch(gate, "template", folder.id),
    ...mismatch(gate, "runtime", runtime),
  ];
  const approver = gate.header.get("approvedBy");
  if (approver.value === EXAMPLE_APPROVER && !folder.builtIn) {
    faults.push({
      at: approver.place,
      message: "this is a built-in template's example gate, which approves no template of yours",
      help: "Draft a gate of your own with `sandpact gate`, and have it reviewed.",
    });
  }
  const [next] = older;
  if (next?.number === newest.number) {
    faults.push({
      at: startOf(gate.file),
      message: `${next.name} has the same number as this gate`,
      help: "Renumber one of them.",
    });
  }
  const read = { ...gate, number: newest.number, policy };
  const { signers } = policy;
  if (!signers) return { ...read, faults };
  if (faults.length > 0) return { ...read, faults: faults.map((each) => underSigners(each, gate)) };

  const holderOf = (signature: string) =>
    older.find(({ name }) =>
      bare(readText(tree, join(folder.path, name)).file.text).includes(bare(signature)),
    )?.name;
  let checked: Fault[] | undefined;
  return {
    ...read,
    // It starts a program, and most gates that are read, such as a parent's, are never judged.
    get faults() {
      checked ??= signatureFaults(read, signers, holderOf);
      return checked;
    },
  };
}

/** Signing fills in the approver, and a name that is typed there approves nothing. */
function underSigners(fault: Fault, gate: Pick<Gate, "header">): Fault {
  const approver = gate.header.get("approvedBy");
  // A key that is not written has the place of the whole header, as other faults do.
  const isAbout =
    approver.key !== gate.header.key && placeKey(fault.at) === placeKey(approver.place);
  if (!isAbout || approverOf(gate)) return fault;
  return { at: fault.at, message: "the gate is not signed", help: howToSign(gate) };
}

export function approverOf({ header }: Pick<Gate, "header">): string | undefined {
  const { value } = header.get("approvedBy");
  return value === undefined || isPlaceholder(value) ? undefined : value;
}

const FRONT_MATTER = /^\s*---[ \t]*\n(?:[^\n]*\n)*?(?=---[ \t]*(?:\n|$))/;
const PLACEHOLDER =
  /^(?:todo|tbd|tba|fixme|none|nobody|pending|unknown|unapproved|not yet|true|false|yes|no|n\/a|<.*>)$/iu;

/** Unicode's classes are slow to load, so an ASCII letter settles a question where it can. */
const hasAsciiLetter = (text: string) => /[A-Za-z]/.test(text);

function isPlaceholder(text: string): boolean {
  return PLACEHOLDER.test(text) || (!hasAsciiLetter(text) && /^[\p{P}\p{S}\p{C}\s]*$/iu.test(text));
}

/** Where the front matter ends, short of its closing line. */
export function headerLength(text: string): number | undefined {
  return FRONT_MATTER.exec(text)?.[0].length;
}

export function parseGate({ file, failure }: TextFile): Omit<Gate, "number" | "policy"> {
  const length = headerLength(file.text);
  const noHeader = () =>
    new ParseFailure(startOf(file), "the gate has no front matter between two --- lines");
  const document = parseDocument(
    { file, failure: failure ?? (length ? undefined : noHeader()) },
    "yaml",
    length,
  );
  const { fields: header, problems } = checkSchema(document.root, gateFormat);
  const { granted, faults: badGrants } = readListedGrants(header.get("grants"));
  const faults: Fault[] = [...document.problems, ...problems, ...badGrants, ...dateFaults(header)];

  const approver = header.get("approvedBy");
  if (approver.isGiven() && isPlaceholder(approver.value)) {
    faults.push({
      at: approver.place,
      message: `"approvedBy" names nobody`,
      help: "Name who reviewed the grants.",
    });
  }
  if (length && !hasProse(file.text.slice(length))) {
    const at = { file, start: length, end: length + 3 };
    faults.push({
      at,
      message: "the gate gives no reason",
      help: "Below the front matter, say why the grants are needed.",
    });
  }
  return { file, header, listed: granted, faults };
}

/** The clocks that are furthest ahead of UTC. An approver there may write their own today. */
const MOST_HOURS_AHEAD = 14;

function dateFaults(header: Field<GateHeader>): Fault[] {
  const [date, expires] = [header.get("date"), header.get("expires")];
  if (!date.isGiven()) return [];
  if (date.value > dayInUtc(Date.now() + MOST_HOURS_AHEAD * 3_600_000)) {
    const message = `the gate is dated ${date.value}, which is in the future`;
    return [{ at: date.place, message, help: "Give the day on which it was approved." }];
  }
  if (!expires.isGiven() || !hasExpired(expires.value, date.value)) return [];
  const message = `the gate expires on ${expires.value}, before its own date of ${date.value}`;
  return [{ at: expires.place, message, help: "Correct the date or the expiry." }];
}

function hasProse(markdown: string): boolean {
  const prose = markdown.replace(/<!--[\s\S]*?(?:-->|$)/g, "").replace(/^#.*$/gm, "");
  const hasLetter = hasAsciiLetter(prose) || /\p{L}/u.test(prose);
  return hasLetter && !isPlaceholder(prose.replace(/^---/, "").trim());
}

function mismatch(
  { header }: Pick<Gate, "header">,
  key: "template" | "runtime",
  actual: string | undefined,
): Fault[] {
  const named = header.get(key);
  if (!named.isGiven() || actual === undefined || named.value === actual) return [];
  return [
    {
      at: named.place,
      message: `the gate is for the ${key} ${quote(named.value)}, not ${quote(actual)}`,
      help: "An approval does not carry over. Draft a new gate with `sandpact gate`.",
    },
  ];
}
