import { printable } from "../../finding/printable.js";
import { count, listed } from "../../finding/words.js";
import type { AuditReport, Finding } from "../../generated/types.js";
import { findingBlock, sandboxCount, summaryLine } from "../findings.js";
import { type Cell, header, lines, type Style, table } from "../style.js";
import { notesOf, RANKING_COLUMNS, ranking } from "./content.js";
import { grantTables } from "./digest.js";
import { type Fold, folded } from "./fold.js";
import { byConsent, type GrantRow, type GrantTable } from "./grants.js";

const MOST_IN_DOUBT = 5;
const WIDEST_GRANT = 40;

/** It closes with what matters most: the errors, the verdict, and who can reach the host. */
export function auditText(report: AuditReport, style: Style, verbose = false): string {
  const tables = grantTables(report, verbose);
  const folds = verbose ? [] : folded(report);
  const ranked = rankingLines(report, style, verbose ? Infinity : MOST_IN_DOUBT);
  const unlisted = folds.reduce((sum, fold) => sum + fold.unlisted, 0);
  const leftOut = [
    tables.some(({ isCut }) => isCut) && "each sandbox's grants in full",
    unlisted > 0 && count(unlisted, "repeated warning"),
    ranked.isCut && "some partly read repositories",
  ].filter((part) => part !== false);
  const hint = `Left out: ${listed(leftOut)}. --verbose shows every grant and every repeat.`;
  return lines(
    tables.flatMap((each) => grantLines(each, style)),
    verbose ? unreadLines(report, style) : [],
    verbose
      ? report.findings.flatMap((each) => findingBlock(each, style, subjectLines(each, style)))
      : folds.flatMap((each) => foldLines(each, style)),
    [...notesOf(report), ...(leftOut.length > 0 ? [hint] : [])].map(
      (note) => `${style.cyan("note")}: ${printable(note)}`,
    ),
    summaryLine(report.summary, style, sandboxCount(report.summary.checked)),
    ranked.lines,
  );
}

function grantLines({ title, remarks, rows }: GrantTable, style: Style): string[] {
  const parts = byConsent(rows).flatMap(({ heading, rows }) =>
    heading
      ? [`  ${style.cyan(heading)}:`, ...rowLines(rows, style, "    ")]
      : rowLines(rows, style, "  "),
  );
  return [
    style.bold(printable(title)),
    ...parts,
    ...remarks.map((each) => `  ${printable(each)}`),
    "",
  ];
}

/** A long grant stands out of line, so that it does not push every cause off the screen. */
function rowLines(rows: readonly GrantRow[], style: Style, indent: string): string[] {
  const isLong = ({ grant }: GrantRow) => grant.length > WIDEST_GRANT;
  const cellsOf = ({ grant, share, place, cause }: GrantRow): Cell[] => [
    grant,
    ...(share ? [share] : []),
    [place, style.dim],
    cause,
  ];
  const aligned = table(rows.filter((row) => !isLong(row)).map(cellsOf), indent).reverse();
  return rows.flatMap((row) =>
    isLong(row) ? table([cellsOf(row)], indent) : (aligned.pop() ?? []),
  );
}

function unreadLines({ unread = [] }: AuditReport, style: Style): string[] {
  const rows = unread.map(({ file, line, holds }) => [`${file}:${line}`, holds.join(", ")]);
  return rows.length > 0 ? [style.bold("Files that are not read"), ...table(rows, "  "), ""] : [];
}

/** What a waiver knows a finding by. A finding with no subject of its own has its message there. */
function subjectLines({ rule, subject, message }: Finding, style: Style): string[] {
  if (!rule.startsWith("audit-") || !subject || subject === message) return [];
  return [`  ${style.cyan("subject for a waiver")}: ${printable(subject)}`];
}

function foldLines({ first, total, others, unlisted }: Fold, style: Style): string[] {
  const subject = subjectLines(first, style);
  if (total === 1) return findingBlock(first, style, subject);
  return findingBlock(first, style, [
    ...subject,
    `  ${style.bold(`${total} findings like this`)}, also at:`,
    ...others.map(({ place, text }) => `    ${place}${text && `: ${printable(text)}`}`),
    ...(unlisted > 0 ? [style.dim(`    and ${unlisted} more`)] : []),
  ]);
}

function rankingLines(report: AuditReport, style: Style, mostInDoubt: number) {
  const ranked = ranking(report);
  if (!ranked) return { lines: [], isCut: false };
  const reaching = ranked.rows.filter(({ reachesHost }) => reachesHost).length;
  const rows = ranked.rows
    .slice(0, reaching + mostInDoubt)
    .map(({ path, routes, unread, reachesHost }): Cell[] => [
      path,
      [routes, reachesHost ? style.red : style.yellow],
      unread,
    ]);
  const more = ranked.rows.length - rows.length;
  const head = header(style, ...RANKING_COLUMNS.map((name) => name.toUpperCase()));
  return {
    lines: [
      "",
      style.bold(ranked.title),
      ...table(rows.length > 0 ? [head, ...rows] : [], "  "),
      ...(more > 0 ? [style.dim(`  and ${more} more that could not be read in full`)] : []),
    ],
    isCut: more > 0,
  };
}
