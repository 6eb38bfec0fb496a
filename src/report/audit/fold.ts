import { isError } from "../../finding/finding.js";
import { type Group, grouped, largestFirst } from "../../finding/group.js";
import type { AuditReport, Finding } from "../../generated/types.js";
import { where } from "../findings.js";
import { FEW_SANDBOXES, listingFor } from "./digest.js";

/** Past this many different findings, even two wordings of one rule share a block. */
const MOST_BLOCKS = 12;
const MOST_PLACES = 3;
const MOST_WORDINGS = 4;

/** One finding in full, which stands for others like it. */
export interface Fold {
  readonly first: Finding;
  readonly total: number;
  /** Those that get a line: a place, and what differs there. */
  readonly others: readonly { readonly place: string; readonly text: string }[];
  /** How many get none. An error always has one. */
  readonly unlisted: number;
}

/** A message without the name of its sandbox and its own folder, which differ between repeats. */
function wordingOf({ message, file, sandbox = "the sandbox" }: Finding): string {
  const who = [`${sandbox} `, `the sidecar ${sandbox} `].find((name) => message.startsWith(name));
  const folder = file.slice(0, file.lastIndexOf("/") + 1);
  return message.slice(who?.length).replaceAll(` ${folder}`, " ");
}

const kindOf = ({ severity, rule, help }: Finding) => JSON.stringify([severity, rule, help]);

/** The findings that say the same of different places: errors first, and then the rarest. */
export function repeatsIn(findings: readonly Finding[]): Group<Finding>[] {
  return grouped(findings, (each) => kindOf(each) + wordingOf(each)).sort(
    (a, b) => Number(isError(b[0])) - Number(isError(a[0])) || a.length - b.length,
  );
}

/** The worst comes last, where a terminal leaves it in sight: warnings, errors, routes to the host. */
export function folded(report: AuditReport): Fold[] {
  const { findings, sandboxes } = report;
  const { routes } = listingFor(report, false);
  const position = ({ first }: Fold) => routes.get(first.subject ?? "") ?? routes.size;
  const mostWordings = sandboxes.length > FEW_SANDBOXES ? MOST_WORDINGS : Infinity;
  const repeats = repeatsIn(findings);
  const blocks = grouped(repeats, ([first]) => kindOf(first)).flatMap((block) =>
    block.length > 2 || repeats.length > MOST_BLOCKS
      ? [block]
      : block.map((each): Group<Group<Finding>> => [each]),
  );
  const folds = blocks.map((block) =>
    isError(block[0][0]) ? errorFold(block) : warningFold(block, mostWordings),
  );
  return [
    ...folds.filter(({ first }) => !isError(first)).sort((a, b) => b.total - a.total),
    ...folds.filter(({ first }) => isError(first)).sort((a, b) => position(b) - position(a)),
  ];
}

function lineOf(finding: Finding, first: Finding) {
  const isSame = wordingOf(finding) === wordingOf(first);
  return { place: where(finding), text: isSame ? (finding.sandbox ?? "") : finding.message };
}

const byPlace = (a: Finding, b: Finding) =>
  Number(a.file > b.file) - Number(a.file < b.file) || a.line - b.line || a.column - b.column;

function errorFold(block: Group<Group<Finding>>): Fold {
  const [[first]] = block;
  const others = block.flat().slice(1).sort(byPlace);
  const lines = others.map((each) => lineOf(each, first));
  return { first, total: others.length + 1, others: lines, unlisted: 0 };
}

/** What is worded differently tells more than another place of the same, and so is listed first. */
function warningFold(block: Group<Group<Finding>>, mostWordings: number): Fold {
  const [commonest = block[0], ...rest] = block.toSorted(largestFirst);
  const [first] = commonest;
  const wordings = rest.slice(0, mostWordings).map(([each]) => each);
  const places = commonest.slice(1, 1 + Math.max(0, MOST_PLACES - wordings.length));
  const others = [...places, ...wordings].map((each) => lineOf(each, first));
  const total = block.flat().length;
  return { first, total, others, unlisted: total - 1 - others.length };
}
