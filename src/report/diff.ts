import { defaultsKept } from "../envelope/capabilities.js";
import { formatGrant } from "../envelope/grant.js";
import { count, listed } from "../finding/words.js";
import type { DiffReport, GrantChange, OtherChange } from "../generated/types.js";
import { findingLines, leftOutLines, sandboxCount, summaryLine } from "./findings.js";
import { code, findingsSection, section } from "./markdown.js";
import { type Cell, lines, type Style, styleFor, table } from "./style.js";

const NO_CHANGE = "No envelope or setting changed.";

const fromTo = (from: unknown, to: unknown) => `${from ?? "none"} → ${to ?? "none"}`;

function grantText({ grant, value, from, to }: GrantChange): string {
  if (from !== undefined) return `${grant} ${fromTo(from, to)}`;
  return value === undefined ? grant : `${grant} (${value})`;
}

/** Equal sides stand for a value that is not shown. */
const otherText = ({ what, from, to }: OtherChange) =>
  `${what}: ${from === to ? "changed" : fromTo(from, to)}`;

function ownerOf(change: GrantChange | OtherChange): string {
  const { template, file } = change;
  const sandbox = "sandbox" in change ? change.sandbox : undefined;
  const isOwnFile = template !== null && !/(?:^|\/)template\.\w+$/.test(file);
  const details = [isOwnFile ? file : [], sandbox ?? []].flat().join(", ");
  return `${template ?? file}${details && ` (${details})`}`;
}

function summaryOf({ summary, nativeSandboxes }: DiffReport, style: Style): string {
  const templates =
    summary.checked > 0 || nativeSandboxes === 0 ? count(summary.checked, "template") : [];
  const what = [templates, nativeSandboxes > 0 ? sandboxCount(nativeSandboxes) : []].flat();
  return summaryLine(summary, style, listed(what));
}

function approvalText({ approved, from, template }: GrantChange): string {
  if (template === null) return approved ? "not gated" : "NOT ALLOWED";
  if (from !== undefined) return "needs no gate";
  return approved ? "approved" : "NOT APPROVED";
}

/** An error, such as an edited gate, may be a change too. */
const isEmpty = ({ widened, narrowed, changed, summary }: DiffReport) =>
  widened.length + narrowed.length + changed.length + summary.errors === 0;

/** One row for the capabilities that an engine gives by default, where a sandbox has them all. */
function folded(changes: readonly GrantChange[]): GrantChange[] {
  const defaults = defaultsKept([]).map((name) => formatGrant({ kind: "cap", name }));
  const keyOf = (change: GrantChange) => `${ownerOf(change)} ${change.approved}`;
  const counts = new Map<string, number>();
  for (const change of changes.filter(({ grant }) => defaults.includes(grant)))
    counts.set(keyOf(change), (counts.get(keyOf(change)) ?? 0) + 1);
  return changes.flatMap((change) => {
    if (!defaults.includes(change.grant) || counts.get(keyOf(change)) !== defaults.length)
      return change;
    const grant = `the ${defaults.length} default capabilities`;
    return change.grant === defaults[0] ? { ...change, grant } : [];
  });
}

export function diffText(report: DiffReport, style: Style): string {
  const block = (title: string, rows: Cell[][]) =>
    rows.length > 0 ? [style.bold(title), ...table(rows, "  "), ""] : [];
  const origin = ({ inheritedFrom }: GrantChange) =>
    inheritedFrom ? `inherited from ${inheritedFrom}` : "";
  // Nobody approved what no gate covers, so it must not look like a pass.
  const colourOf = ({ approved, template }: GrantChange) => {
    if (!approved) return style.red;
    return template === null ? style.yellow : style.green;
  };
  const widened = folded(report.widened).map((change): Cell[] => [
    ownerOf(change),
    `+ ${grantText(change)}`,
    [approvalText(change), colourOf(change)],
    origin(change),
  ]);
  return lines(
    isEmpty(report) ? [NO_CHANGE, ""] : [],
    block("Widened", widened),
    block(
      "Narrowed",
      folded(report.narrowed).map((change) => [
        ownerOf(change),
        `- ${grantText(change)}`,
        origin(change),
      ]),
    ),
    block(
      "Other changes",
      report.changed.map((change) => [ownerOf(change), otherText(change)]),
    ),
    findingLines(report.findings, style),
    leftOutLines(report.leftOut),
    summaryOf(report, style),
  );
}

/** For a pull request's comment. All text from files stands in code spans, where it stays text. */
export function diffMarkdown(report: DiffReport): string {
  const grantCells = (change: GrantChange) => [
    code(ownerOf(change)),
    code(grantText(change)) +
      (change.inheritedFrom ? `, inherited from ${code(change.inheritedFrom)}` : ""),
  ];
  const approval = (change: GrantChange) =>
    change.approved ? approvalText(change) : `**${approvalText(change).toLowerCase()}**`;
  const value = (text: string | null) => (text === null ? "none" : code(text));
  return lines(
    `## sandpact diff\n\n${summaryOf(report, styleFor(false))}\n`,
    leftOutLines(report.leftOut, code).map((line) => `${line}\n`),
    isEmpty(report) ? [NO_CHANGE, ""] : [],
    section(
      "Widened",
      ["Sandbox", "Grant", "Gate"],
      folded(report.widened).map((change) => [...grantCells(change), approval(change)]),
    ),
    section("Narrowed", ["Sandbox", "Grant"], folded(report.narrowed).map(grantCells)),
    section(
      "Other changes",
      ["Where", "What", "From", "To"],
      report.changed.map((change) => [
        code(ownerOf(change)),
        code(change.what),
        value(change.from),
        value(change.to),
      ]),
    ),
    findingsSection(report.findings),
    `Compared with ${code(report.base)}.`,
  );
}
