import { join } from "node:path";
import { readText } from "../../document/read.js";
import type { SourceFile } from "../../finding/place.js";
import { findAssignedSecrets, mask, maskAssignments, maskSecrets } from "../../finding/secrets.js";
import type { Passage, RecallReport } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import { RULES } from "../../lint/rules/index.js";
import { gateNames, isInForce, todayInUtc } from "../../registry/gate.js";
import type { Project } from "../../registry/project.js";
import type { Template } from "../../registry/template.js";
import type { Tree } from "../../source/tree.js";

export type Unranked = Omit<Passage, "score">;

export interface Corpus {
  readonly passages: Unranked[];
  readonly unreadable: RecallReport["unreadable"];
}

interface Source extends Pick<Passage, "kind" | "caveat"> {
  readonly name: string;
}

/** All that can be searched from a root. Secrets are masked first, so that no query finds one. */
export async function corpusOf(home: Project): Promise<Corpus> {
  const corpus: Corpus = { passages: [], unreadable: [] };
  for (const project of new Set([home, home.builtIns])) {
    for (const folder of project.folders) {
      const isHidden = project !== home && home.named(folder.id).length > 0;
      if (!isHidden) addTemplate(corpus, project.tree, project.load(folder));
    }
  }
  for (const { id, summary, why, help } of (await Linter.for(home)).rules) {
    const builtIn = RULES.some((rule) => rule.id === id);
    const text = [...new Set([summary, why, help])].join("\n");
    corpus.passages.push({ kind: "rule", id, builtIn, file: null, line: null, text });
  }
  return corpus;
}

function addTemplate(corpus: Corpus, tree: Tree, template: Template): void {
  const { id, path, builtIn, archived } = template.folder;
  if (template.fileNames.length === 0) {
    const reason = template.problems[0]?.message ?? "the folder has no template file";
    corpus.unreadable.push({ file: template.file.label, reason });
  }
  for (const { kind, name, caveat = archived ? "archived" : undefined } of sourcesOf(template)) {
    const { file, failure } = readText(tree, join(path, name));
    if (failure) {
      corpus.unreadable.push({ file: file.label, reason: failure.message });
      continue;
    }
    const startsPiece = kind === "template" ? startsField : startsParagraph;
    const about = { kind, id, builtIn, file: file.label, ...(caveat && { caveat }) };
    for (const piece of split(maskedText(file, template), startsPiece))
      corpus.passages.push({ ...about, ...piece });
  }
}

function sourcesOf({ fileNames, entries, gate, folder }: Template): Source[] {
  const readmes = entries.filter(({ name }) => /^readme\.md$/i.test(name));
  const caveatOf = (index: number) => {
    if (folder.builtIn) return "an example";
    if (index > 0) return "superseded";
    return gate && isInForce(gate, todayInUtc()) ? undefined : "not in force";
  };
  return [
    ...fileNames.slice(0, 1).map((name): Source => ({ kind: "template", name })),
    ...readmes.map(({ name }): Source => ({ kind: "readme", name })),
    ...gateNames(entries).map(
      ({ name }, index): Source => ({ kind: "gate", name, caveat: caveatOf(index) }),
    ),
  ];
}

function maskedText(file: SourceFile, { file: parsed, envelope, brokered }: Template): string {
  // Parsing a file finds secrets that its text alone does not show.
  const known = maskSecrets(file.path === parsed.path ? parsed.text : file.text);
  const slots = [
    ...(envelope.get("secretSlots").value ?? []),
    ...brokered.map(({ name }) => name.value),
  ];
  return maskAssignments(mask(known, [...findAssignedSecrets(known), ...filledIn(known, slots)]));
}

/** Whatever a slot is called, the template says that its value is a secret. */
function filledIn(text: string, slots: readonly string[]): { start: number; end: number }[] {
  return slots
    .filter((slot) => /^\w+$/.test(slot))
    .flatMap((slot) => [
      ...text.matchAll(new RegExp(`\\b${slot}["']?[ \\t]*[=:][ \\t]*(.+)`, "dg")),
    ])
    .map(({ indices }) => ({ start: indices?.[1]?.[0] ?? 0, end: indices?.[1]?.[1] ?? 0 }));
}

const MOST_LINES = 12;
const MOST_CHARACTERS = 1200;

interface Piece {
  readonly line: number;
  readonly text: string;
}

/** In YAML or JSON, a top-level key that opens a block, or the first key after such a block. */
const startsField = (line: string, previous: string) =>
  /^(?:\w[\w-]*:\s*(?:#.*)?$| {2}".*[{[]$)/.test(line) ||
  (/^\w/.test(line) && /^\s/.test(previous));

/** In Markdown, a paragraph or a heading. A heading stays with the paragraph below it. */
const startsParagraph = (_line: string, previous: string, gap: boolean) =>
  (gap || previous === "---") && !/^(?:#|<!--)/.test(previous);

/** Cuts a text into pieces that are short enough to show whole. */
function split(
  text: string,
  startsPiece: (line: string, previous: string, gap: boolean) => boolean,
): Piece[] {
  const pieces: { line: number; text: string }[] = [];
  let previous = { number: 0, line: "" };
  for (const [index, whole] of text.split("\n").entries()) {
    const number = index + 1;
    for (const line of segmentsOf(whole)) {
      const open = pieces.at(-1);
      const distance = number - previous.number;
      const joins =
        open &&
        number - open.line < MOST_LINES &&
        open.text.length + line.length < MOST_CHARACTERS &&
        // The line that opens front matter is no passage by itself.
        (open.text === "---" || !startsPiece(line, previous.line, distance > 1));
      if (joins) open.text += "\n".repeat(distance) + line;
      else pieces.push({ line: number, text: line });
      previous = { number, line };
    }
  }
  return pieces;
}

const SEGMENT = new RegExp(`.{1,${MOST_CHARACTERS}}(?:\\s|$)|.{${MOST_CHARACTERS}}`, "gsu");

/** A long line in parts that end between words. A blank line has none. */
function segmentsOf(line: string): string[] {
  return line.trimEnd().match(SEGMENT) ?? [];
}
