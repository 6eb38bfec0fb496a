import { printable } from "../finding/printable.js";
import { count, listed } from "../finding/words.js";
import type { BootReport, BootResult, Check } from "../generated/types.js";
import { findingLines } from "./findings.js";
import { money } from "./plan.js";
import { type Cell, header, lines, type Style, table } from "./style.js";

const WIDEST_DECLARED = 44;
const MOST_NAMED = 4;

export function bootText({ results }: BootReport, style: Style): string {
  const verdicts = [...new Set(results.map(({ verdict }) => verdict))];
  const tally = verdicts.map(
    (verdict) => `${results.filter((result) => result.verdict === verdict).length} ${verdict}`,
  );
  const blocks = results.flatMap((result) => [...resultLines(result, style), ""]);
  return lines(
    results.length > 1
      ? [...blocks, `${count(results.length, "template")}: ${tally.join(", ")}`]
      : blocks.slice(0, -1),
  );
}

function resultLines(result: BootResult, style: Style): string[] {
  const rows = result.checks.map((check) => [
    check.check,
    verdictCell(check, style),
    shortened(check.declared),
    check.observed,
  ]);
  return [
    ...findingLines(result.findings, style),
    ...(rows.length > 0
      ? [...table([header(style, "CHECK", "VERDICT", "DECLARED", "OBSERVED"), ...rows]), ""]
      : []),
    ...result.notes.map((note) => `${style.cyan("note")}: ${printable(note)}`),
    ...(result.evidence ? [`${style.cyan("evidence")}: ${printable(result.evidence)}`] : []),
    headline(result, style),
    ...failureLines(result.checks),
    ...(result.error ? [`  ${printable(result.error)}`] : []),
  ];
}

function failureLines(checks: readonly Check[]): string[] {
  return ["broken", "unproven"].flatMap((failure) => {
    const names = checks
      .filter(({ verdict, optional }) => verdict === failure && !optional)
      .map(({ check }) => printable(check));
    if (names.length === 0) return [];
    return `  ${listed(names, "and", MOST_NAMED)} ${names.length > 1 ? "are" : "is"} ${failure}`;
  });
}

function shortened(text: string): string {
  return text.length > WIDEST_DECLARED ? `${text.slice(0, WIDEST_DECLARED - 1)}…` : text;
}

function verdictCell({ verdict, optional }: Check, style: Style): Cell {
  if (optional && verdict !== "held") return ["warning", style.yellow];
  return [
    verdict,
    { held: style.green, broken: style.red, unproven: style.yellow, conceded: style.cyan }[verdict],
  ];
}

export function headline(
  { template, runtime, verdict, readyMs, cost, destroyed }: BootResult,
  style: Style,
): string {
  const marks: Partial<Record<BootResult["verdict"], string>> = {
    held: style.green("✓"),
    unproven: style.yellow("?"),
  };
  const facts =
    readyMs === null
      ? []
      : [`ready in ${readyMs} ms`, `cost ${cost === null ? "unknown" : money(cost)}`];
  if (!destroyed) facts.push(style.red(style.bold("NOT DESTROYED")));
  else if (readyMs !== null) facts.push("destroyed");
  const title = `${style.bold(printable(template))}${runtime ? ` on ${runtime}` : ""}: ${verdict}`;
  return `${marks[verdict] ?? style.red("✗")} ${title}${facts.length > 0 ? ` (${facts.join(", ")})` : ""}`;
}
