import { printable } from "../finding/printable.js";
import { count } from "../finding/words.js";
import type { DoctorReport, Leftover, ReapReport } from "../generated/types.js";
import { type Cell, header, lines, type Style, table } from "./style.js";

const MORE_CURES = "For more help, see sandpact's docs/troubleshooting.md.";

export function doctorText({ runtimes }: DoctorReport, style: Style): string {
  const rows = runtimes.flatMap(({ runtime, works, lacks, caveats }): Cell[][] => {
    const [first = "", ...more] = [...lacks, ...caveats.map((text) => `note: ${text}`)];
    const state: Cell = works ? ["works", style.green] : ["does not work", style.red];
    return [[runtime, state, first], ...more.map((text) => ["", "", text])];
  });
  const isClear = runtimes.every(({ works, caveats }) => works && caveats.length === 0);
  return lines(table(rows), isClear ? [] : ["", style.dim(MORE_CURES)]);
}

export function reapText({ leftovers, skipped }: ReapReport, style: Style): string {
  const state = ({ removed, error }: Leftover): Cell => {
    if (error) return [`NOT REMOVED: ${error}`, style.red];
    return removed ? ["removed", style.green] : "left over";
  };
  const rows = leftovers.map((leftover) => [
    leftover.runtime,
    leftover.id,
    leftover.template,
    state(leftover),
  ]);
  const work = leftovers.flatMap(({ run, repository, saved, unsavedReason = "" }) => {
    if (repository === undefined) return [];
    const where = printable(repository);
    if (saved === undefined) return `Run ${run} has work to save in ${where}.`;
    return saved
      ? `Run ${run} is saved in ${where}; there, see \`sandpact review show ${run}\`.`
      : style.red(`Run ${run} of ${where} is NOT SAVED: ${printable(unsavedReason)}`);
  });
  const untouched = leftovers.some(({ removed, error }) => !removed && !error);
  return lines(
    rows.length > 0 ? table([header(style, "RUNTIME", "ID", "TEMPLATE", "STATE"), ...rows]) : [],
    work,
    skipped.map(({ runtime, reason, failed }) =>
      (failed ? style.red : style.dim)(`${runtime} was not searched: ${printable(reason)}`),
    ),
    `${count(leftovers.length, "leftover")} found.${untouched ? " `sandpact reap --yes` saves any work, and then removes them." : ""}`,
  );
}
