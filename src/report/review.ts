import { printable } from "../finding/printable.js";
import { count } from "../finding/words.js";
import type { ReviewedRun, ReviewReport } from "../generated/types.js";
import { eventText } from "./events.js";
import { outcomeRows, SUMMARY_NAMES, startRows, summaryCells } from "./run-record.js";
import { type Cell, header, lines, type Style, table } from "./style.js";

export function runsText(report: ReviewReport, style: Style): string {
  const { runs, unfinished = [], unreadable = [] } = report;
  const change = ({ patch, flagged, unsaved }: ReviewedRun): Cell => {
    if (unsaved) return ["NOT SAVED", style.red];
    if (flagged.length > 0) return ["FLAGGED", style.yellow];
    return patch ? "patch" : "none";
  };
  const rows = runs.map((run) => [
    run.id,
    run.template,
    run.savedAt.replace(/\.\d+/, ""),
    run.base?.slice(0, 12) ?? "-",
    String(run.exitCode),
    change(run),
    ...summaryCells(run),
  ]);
  const names = header(
    style,
    "ID",
    "TEMPLATE",
    "SAVED",
    "BASE",
    "EXIT",
    "CHANGE",
    ...SUMMARY_NAMES,
  );
  return lines(
    rows.length > 0 ? table([names, ...rows]) : [],
    unfinished.map((id) =>
      style.dim(
        `run ${id} is still going, or was killed; if so, \`sandpact reap --yes\` saves its work`,
      ),
    ),
    unreadable.map(({ reason }) => style.red(printable(reason))),
    `${count(runs.length, "saved run")}.`,
  );
}

function flagLines({ flagged }: ReviewedRun, style: Style): string[] {
  return table(flagged.map(({ path, reason }) => [["FLAGGED", style.yellow], path, reason]));
}

export function runText({ runs }: ReviewReport, style: Style): string {
  return lines(
    runs.flatMap((run) => [
      ...flagLines(run, style),
      ...table([
        ["run", run.id],
        ["template", run.template],
        ...startRows(run),
        ["base", run.base ?? "-"],
        ["exit", String(run.exitCode)],
        [
          "changed",
          run.unsaved ? "unknown: no patch was made" : count(run.changed?.length ?? 0, "path"),
        ],
        ...(run.branch ? [["branch", run.branch]] : []),
        ...outcomeRows(run),
        ...(run.notes ?? []).map((note) => ["note", note]),
      ]),
    ]),
  );
}

export function logText({ runs: [run], events = [] }: ReviewReport, style: Style): string {
  if (events.length > 0) return events.map((event) => eventText(event, style)).join("");
  const why = run?.command ? "logged nothing" : "was saved without a log";
  return lines(`Run ${run?.id} ${why}.`);
}

export function appliedText(report: ReviewReport, style: Style): string {
  const { runs, applied, reason = "", after } = report;
  const rest = after ? `, with those of run ${printable(after)}, which were there already` : "";
  return lines(
    runs.flatMap((run) => [
      ...flagLines(run, style),
      applied
        ? `Applied run ${run.id}: ${count(run.changed?.length ?? 0, "path")} changed${rest}.`
        : style.red(`Nothing of run ${run.id} was applied: ${printable(reason)}`),
    ]),
  );
}

export function droppedText({ dropped }: ReviewReport): string {
  return lines(`Dropped run ${dropped}.`);
}

/** A patch as text that a terminal shows and does not obey, less the data of binary files. */
export async function* patchText(
  batches: AsyncIterable<readonly string[]>,
  style: Style,
): AsyncGenerator<string> {
  const paints = new Map([
    ["+", style.green],
    ["-", style.red],
    ["@", style.cyan],
  ]);
  let isInData = false;
  const shown = (line: string): string => {
    if (isInData && /^[A-Za-z][!-~]+$/.test(line)) return "";
    isInData = /^(?:literal|delta) \d+$/.test(line);
    if (isInData) return `${style.dim(`${line} (binary data, not shown)`)}\n`;
    const paint = paints.get(line.charAt(0)) ?? String;
    return `${paint(line.split("\t").map(printable).join("\t"))}\n`;
  };
  yield "\n";
  for await (const batch of batches) yield batch.map(shown).join("");
}
