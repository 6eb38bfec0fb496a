import type { AuditReport, Finding } from "../../generated/types.js";
import { sandboxCount, summaryLine, where } from "../findings.js";
import { code, section } from "../markdown.js";
import { lines, styleFor } from "../style.js";
import { notesOf, RANKING_COLUMNS, ranking } from "./content.js";
import { grantTables } from "./digest.js";
import { repeatsIn } from "./fold.js";
import { byConsent, columnsOf, type GrantTable } from "./grants.js";

/** Words and nothing else: no markup, and no name of a file that could become a link. */
const PROSE = /^(?:[A-Za-z\d']+[,.:]?(?: |$))+$/;

const sentence = (text: string) => (PROSE.test(text) ? text : code(text));
const cells = (...texts: string[]) => texts.map((text) => text && code(text));

/** All text from files stands in code spans, where it stays text. Every finding has its place. */
export function auditMarkdown(report: AuditReport, verbose = false): string {
  const { summary, findings } = report;
  const ranked = ranking(report);
  const tables = grantTables(report, verbose);
  return lines(
    `## sandpact audit\n\n${summaryLine(summary, styleFor(false), sandboxCount(summary.checked))}\n`,
    notesOf(report).map((note) => `> ${sentence(note)}\n`),
    section(
      "Findings",
      ["Level", "Rule", "Place", "Finding", "What to do"],
      repeatsIn(findings).map(([first, ...others]) => [
        others.length > 0 ? `${others.length + 1} ${first.severity}s` : first.severity,
        code(first.rule),
        [where(first), ...others.map(placeAndName)].map(code).join(", "),
        ...cells(first.message, first.help),
      ]),
    ),
    tables.flatMap(grantSection),
    tables.some(({ isCut }) => isCut) ? "`--verbose` shows each sandbox's grants in full.\n" : [],
    ranked
      ? section(
          ranked.title,
          RANKING_COLUMNS,
          ranked.rows.map(({ path, routes, unread }) => [...cells(path, routes), unread]),
        )
      : [],
  );
}

const placeAndName = (each: Finding) => where(each) + (each.sandbox ? ` (${each.sandbox})` : "");

function grantSection({ title, remarks, rows }: GrantTable): string[] {
  const columns = columnsOf(rows);
  const body = byConsent(rows).flatMap(({ heading, rows }) => [
    ...(heading ? [[`**${heading}**`, ...columns.slice(1).fill("")]] : []),
    ...rows.map(({ grant, share, place, cause }) => [
      code(grant),
      ...(share ? [share] : []),
      ...cells(place, cause),
    ]),
  ]);
  return [
    ...(body.length > 0 ? section(sentence(title), columns, body) : [`### ${sentence(title)}`, ""]),
    ...remarks.map((each) => `${sentence(each)}\n`),
  ];
}
