import type { Location } from "../finding/place.js";
import { printable } from "../finding/printable.js";
import { count } from "../finding/words.js";
import type {
  Finding,
  Fix,
  LeftOut,
  MadeFix,
  Summary,
  ValidateReport,
} from "../generated/types.js";
import { lines, type Style } from "./style.js";

/** With more related places than this, each takes one line. */
const MOST_EXCERPTS = 3;

export function validateText(
  { fixed, findings, leftOut, summary }: ValidateReport,
  style: Style,
): string {
  const changes = fixed ? [...fixedLines(fixed, style), ""] : [];
  return lines(
    changes,
    findingLines(findings, style),
    leftOutLines(leftOut),
    summaryLine(summary, style),
  );
}

/** What `--changed` did not check. `show` makes a file's name safe in the format. */
export function leftOutLines(leftOut: LeftOut | undefined, show = printable): string[] {
  if (!leftOut) return [];
  const { templates, whyAllChecked } = leftOut;
  if (templates === 0 && whyAllChecked)
    return [`Every template was checked, because ${show(whyAllChecked)}.`];
  return [`Left out ${count(templates, "template")} that the change does not affect.`];
}

export function fixedLines(fixed: readonly MadeFix[], style: Style): string[] {
  if (fixed.length === 0) return ["No file was changed."];
  return fixed.map(
    ({ file, title, rule }) =>
      `${printable(file)}: ${style.green("fixed")}: ${printable(title)} ${style.dim(`[${rule}]`)}`,
  );
}

function fixLine({ title, refused }: Fix, style: Style): string {
  if (refused) return `  ${style.yellow("not fixed")}: ${printable(refused)}`;
  return `  ${style.cyan("validate --fix")}: ${printable(title)}`;
}

export function findingLines(findings: readonly Finding[], style: Style): string[] {
  return findings.flatMap((finding) => findingBlock(finding, style));
}

/** A finding with an empty line after it. The lines about its repeats come before the help. */
export function findingBlock(finding: Finding, style: Style, repeats: string[] = []): string[] {
  const paint = finding.severity === "error" ? style.red : style.yellow;
  const title = `${paint(style.bold(finding.severity))}: ${style.bold(printable(finding.message))}`;
  const isCrowded = finding.related.length > MOST_EXCERPTS;
  return [
    `${where(finding)}: ${title} ${style.dim(`[${finding.rule}]`)}`,
    ...excerptLines(finding, style, (length) => paint("^".repeat(length))),
    ...finding.related.flatMap((related) => [
      `  ${where(related)}: ${printable(related.message)}`,
      ...(isCrowded
        ? []
        : excerptLines(related, style, (length) => style.cyan("-".repeat(length)))),
    ]),
    ...repeats,
    `  ${style.cyan("help")}: ${printable(finding.help)}`,
    ...(finding.fix ? [fixLine(finding.fix, style)] : []),
    "",
  ];
}

export function where({ file, line, column }: Location): string {
  return `${printable(file)}:${line}:${column}`;
}

function excerptLines(
  { line, excerpt }: Location,
  style: Style,
  underline: (length: number) => string,
): string[] {
  if (!excerpt) return [];
  const shown = (text: string) => printable(text.replaceAll("\t", "  "));
  const [before, text] = [shown(excerpt.before), shown(excerpt.text)];
  const number = String(line).padStart(5);
  return [
    `${style.dim(`${number} |`)} ${before}${text}${shown(excerpt.after)}`,
    `${style.dim(`${" ".repeat(number.length)} |`)} ${" ".repeat(widthOf(before))}${underline(Math.max(1, widthOf(text)))}`,
  ];
}

/** Near enough to a terminal's idea of width to keep the underline in place. */
function widthOf(text: string): number {
  // Unicode's classes are slow to load, and most text needs none.
  if (/^[ -~]*$/.test(text)) return text.length;
  const wide =
    /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\uff01-\uff60]/gu;
  return [...text.replace(/\p{M}/gu, "").replace(wide, "  ")].length;
}

export const sandboxCount = (number: number) => `${number} sandbox${number === 1 ? "" : "es"}`;

export function summaryLine(
  { checked, errors, warnings, waived }: Summary,
  style: Style,
  what = count(checked, "template"),
): string {
  const counts = `${count(errors, "error")}, ${count(warnings, "warning")}${waived > 0 ? `, ${waived} waived` : ""}`;
  const mark = errors > 0 ? style.red("✗") : style.green("✓");
  return `${mark} ${what} checked: ${counts}`;
}
