// A file past the limits of one document is read a document at a time, and a List an item at a time.
import { MAX_BYTES } from "../../document/limits.js";
import { movedNode } from "../../document/moved.js";
import type { Node } from "../../document/node.js";
import { jsonSpans, type Span, type TopKey, topKeys, yamlSpans } from "../../document/outline.js";
import { ParseFailure } from "../../document/problem.js";
import type { Fault } from "../../finding/finding.js";
import { type Place, SourceFile, startOf } from "../../finding/place.js";
import { type Manifest, parseManifestText } from "./parse.js";
import { type Resource, resourcesIn } from "./resource.js";
import { topicsIn } from "./topics.js";

/** Of the documents that are parsed, which stay in memory. */
const MOST_VALUES = 1_000_000;
const MOST_DOCUMENTS = 100_000;

interface Part extends Span {
  readonly isJson: boolean;
  /** For an item of a list, the kind that it need not repeat. */
  readonly listed?: string;
}

/** The file's text must not be masked yet. Reading ends at the first document that cannot be parsed. */
export function parseBundle(file: SourceFile): Manifest {
  const { text } = file;
  const [documents, resources, problems]: [Node[], Resource[], Fault[]] = [[], [], []];
  const shown: string[] = [];
  let [done, values, isCut] = [0, 0, false];
  for (const { start, end, isJson, listed } of partsOf(text)) {
    const inner = new SourceFile(file.path, file.label, text.slice(start, end));
    const failure = refusalOf(inner, values, shown.length / 2);
    const part = parseManifestText({ file: inner, failure }, isJson);
    const isBroken = part.documents.length === 0 && part.problems.length > 0;
    const mayBeLeft = isBroken && listed === undefined && !isPastFile(values, shown.length / 2);
    if (mayBeLeft && bearsOnNoPod(text.slice(start, end))) continue;
    // What was not parsed was not masked either.
    shown.push(blank(text.slice(done, start)), inner.text);
    done = end;
    const moved = (at: Place): Place => ({ file, start: start + at.start, end: start + at.end });
    const counted = () => void values++;
    const read = part.documents.map((each) => movedNode(each, moved, counted));
    documents.push(...read);
    for (const resource of read.flatMap((each) => resourcesIn(each, listed)))
      resources.push(resource);
    for (const each of part.problems) problems.push({ ...each, at: moved(each.at), related: [] });
    isCut = isBroken;
    if (isCut) break;
  }
  file.text = shown.join("");
  return { file, documents, resources, problems, hidden: [], isCut };
}

/** As a ConfigMap of dashboards does, which may well be too large. */
const bearsOnNoPod = (document: string) =>
  topicsIn(document).length === 0 && wordOf(topKeys(document), "kind") !== undefined;

const isPastFile = (values: number, documents: number) =>
  values > MOST_VALUES || documents >= MOST_DOCUMENTS;

function refusalOf(part: SourceFile, values: number, documents: number): ParseFailure | undefined {
  const refusal = (message: string) => new ParseFailure(startOf(part), message, "Split it.");
  if (isPastFile(values, documents))
    return refusal("the file has over 100,000 documents, or a million values");
  return Buffer.byteLength(part.text) > MAX_BYTES
    ? refusal("this document is larger than 1 MiB")
    : undefined;
}

const blank = (text: string) => text.replace(/[^\n]+/g, ({ length }) => " ".repeat(length));

function wordOf(keys: readonly TopKey[] | undefined, name: string): string | undefined {
  const [first, second] = keys?.filter((key) => key.name === name) ?? [];
  return second ? undefined : first?.word;
}

function* partsOf(text: string): Generator<Part> {
  for (const span of yamlSpans(text)) {
    const document = text.slice(span.start, span.end);
    const keys = topKeys(document);
    const isJson = /^\s*[[{]/.test(document);
    const objects = isJson && !keys ? jsonSpans(document) : [];
    const parts =
      objects.length > 1 && objects.every(({ start, end }) => topKeys(document.slice(start, end)))
        ? objects.map((each) => ({ ...each, isJson }))
        : partsIn(document, keys, isJson && keys !== undefined);
    for (const part of parts)
      yield { ...part, start: span.start + part.start, end: span.start + part.end };
  }
}

function partsIn(document: string, keys: TopKey[] | undefined, isJson: boolean): Part[] {
  const whole = [{ start: 0, end: document.length, isJson }];
  if (!keys) return whole;
  const kind = wordOf(keys, "kind");
  const [list, another] = keys.filter(({ name }) => name === "items");
  if (kind?.endsWith("List") && list?.items && !another) {
    const listed = kind.slice(0, -"List".length);
    return list.items.flatMap(({ start, end }) =>
      isDefinition(document.slice(start, end), isJson) ? [] : { start, end, isJson, listed },
    );
  }
  const mayBeResource = keys.length === 0 || keys.some(({ name }) => name === "kind");
  return mayBeResource && (kind !== DEFINITION || list) ? whole : [];
}

const DEFINITION = "CustomResourceDefinition";

/** An item of a YAML list reads as a document once its dash and its indentation are gone. */
function isDefinition(item: string, isJson: boolean): boolean {
  if (!item.includes(DEFINITION)) return false;
  const indent = isJson ? 0 : (/^ *- +/.exec(item)?.[0].length ?? 0);
  const outdented = item.slice(indent).replace(new RegExp(`^ {${indent}}`, "gm"), "");
  return wordOf(topKeys(outdented), "kind") === DEFINITION;
}
