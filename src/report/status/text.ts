import { printable } from "../../finding/printable.js";
import { listed } from "../../finding/words.js";
import type { StatusReport } from "../../generated/types.js";
import { header, lines, type Style, table } from "../style.js";
import { byUrgency, concernsOf, headline, proofTone, wordsOf } from "./content.js";

export function statusText(report: StatusReport, style: Style): string {
  const paints = { bad: style.red, warn: style.yellow, good: style.green };
  const templates = byUrgency(report);
  const [head = "", ...rows] = table([
    header(style, "TEMPLATE", "RUNTIME", "PROOF", "PROVEN", "APPROVER", "EXPIRES", "AN HOUR"),
    ...templates.map((template) => {
      const { runtime, proof, proven, approver, expires, cost } = wordsOf(template);
      const painted = [proof, paints[proofTone(template)]] as const;
      return [
        [template.id, style.bold] as const,
        runtime,
        painted,
        proven,
        approver,
        expires,
        cost,
      ];
    }),
  ]);
  const withGrants = templates.flatMap((template, index) => {
    const grants = [...template.grants, wordsOf(template).grantsNote ?? []].flat().join(", ");
    return [rows[index] ?? "", `  ${style.dim("grants:")} ${printable(grants)}`];
  });
  const concerns = concernsOf(report).flatMap(({ title, tone, advice, items }) => [
    `${paints[tone](`${title} (${items.length})`)}. ${advice}`,
    ...(items.some(({ why }) => why)
      ? table(
          items.map(({ id, why = "" }) => [id, why]),
          "  ",
        )
      : [`  ${printable(listed(items.map(({ id }) => id)))}`]),
    "",
  ]);
  const mark = report.passed ? style.green("✓ ") : style.red("✗ ");
  return lines(
    head,
    withGrants,
    "",
    concerns,
    report.problems.map((problem) => `${style.yellow("warning")}: ${printable(problem)}`),
    `${report.passed === undefined ? "" : mark}${headline(report)}`,
  );
}
