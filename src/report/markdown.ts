import { printable } from "../finding/printable.js";
import type { Finding, ValidateReport } from "../generated/types.js";
import { leftOutLines, summaryLine, where } from "./findings.js";
import { lines, styleFor } from "./style.js";

export function validateMarkdown({ findings, leftOut, summary }: ValidateReport): string {
  return lines(
    `## sandpact validate\n\n${summaryLine(summary, styleFor(false))}\n`,
    leftOutLines(leftOut, code),
    findingsSection(findings),
  );
}

/** A code span that is safe in a table's cell: no markup, link or mention in the text takes effect. */
export function code(text: string): string {
  // A backslash before a bar would undo the bar's escape, and so end the cell.
  const shown = printable(text)
    .replace(/\\(?=\|)/g, "\\ ")
    .replaceAll("|", "\\|");
  const longestRun = (shown.match(/`+/g) ?? []).reduce(
    (longest, run) => Math.max(longest, run.length),
    0,
  );
  const fence = "`".repeat(longestRun + 1);
  const padding = longestRun > 0 || shown === "" ? " " : "";
  return `${fence}${padding}${shown}${padding}${fence}`;
}

/** A table under a heading, or nothing if it has no rows. */
export function section(title: string, columns: string[], rows: string[][]): string[] {
  const body = [columns, columns.map(() => "---"), ...rows].map(
    (cells) => `| ${cells.join(" | ")} |`,
  );
  return rows.length > 0 ? [`### ${title}`, "", ...body, ""] : [];
}

export function findingsSection(findings: readonly Finding[]): string[] {
  return section(
    "Findings",
    ["Level", "Rule", "Place", "Finding", "What to do"],
    findings.map((finding) => [
      finding.severity,
      ...[finding.rule, where(finding), finding.message, finding.help].map(code),
    ]),
  );
}
