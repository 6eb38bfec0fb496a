import { printable } from "../finding/printable.js";
import type { UpdateReport } from "../generated/types.js";
import { lines, type Style, table } from "./style.js";

export function updateText(report: UpdateReport, style: Style): string {
  return lines(
    table(report.files.map(({ file, change }) => [[change, style.cyan], file])),
    report.problems.map(({ kind, message }) => `${style.red(kind)}: ${printable(message)}`),
    report.notes.map((text) => `${style.cyan("note")}: ${printable(text)}`),
    verdictOf(report, style),
  );
}

function verdictOf(report: UpdateReport, style: Style): string {
  const folder = printable(report.folder);
  const source = printable(`${report.ref} of ${report.git} (${report.commit.slice(0, 12)})`);
  if (report.problems.length > 0)
    return `${style.red("✗")} ${folder} fails the check against ${source}; run \`sandpact update\``;
  const state = report.written
    ? `is now ${source}; review it with \`sandpact diff --base HEAD\`, and commit it`
    : `matches ${source}`;
  return `${style.green("✓")} ${folder} ${state}`;
}
