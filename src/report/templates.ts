import { stringify } from "yaml";
import { printable, printableLines } from "../finding/printable.js";
import { count, listed, shellWord } from "../finding/words.js";
import type { GateReport, ListedTemplate, ListReport, ShowReport } from "../generated/types.js";
import type { Signing } from "../operations/sign-gate.js";
import { signCommand } from "../registry/gate-signature.js";
import { money } from "./plan.js";
import { type Cell, header, lines, type Style, table } from "./style.js";

function originOf({ builtIn, shared }: ListedTemplate): string {
  if (shared) return "shared";
  return builtIn ? "built in" : "yours";
}

export function listText({ templates }: ListReport, style: Style): string {
  const rows = templates.map((template): Cell[] => [
    template.id,
    template.version ?? "?",
    template.runtime ?? "?",
    template.valid ? (template.status ?? "?") : ["invalid", style.red],
    originOf(template),
    String(template.grants.length),
    template.hourlyCost === null ? "?" : money(template.hourlyCost),
    template.description?.split("\n", 1)[0] ?? "",
  ]);
  return lines(
    table([
      header(
        style,
        "ID",
        "VERSION",
        "RUNTIME",
        "STATUS",
        "FROM",
        "GRANTS",
        "AN HOUR",
        "DESCRIPTION",
      ),
      ...rows,
    ]),
  );
}

/** Valid YAML: all that is not the template is a comment. `reference` is how the user named it. */
export function showText(
  { file, template, grants, findings }: ShowReport,
  style: Style,
  reference: string,
): string {
  // `validate` leaves out built-in templates, and judges shared ones as their source does.
  const command = `sandpact plan ${shellWord(reference)}`;
  const comment = (text: string) => style.dim(`# ${printable(text)}`);
  return lines(
    comment(file),
    printableLines(stringify(template, { lineWidth: 0 })),
    comment(grants.length > 0 ? "Grants:" : "It grants nothing."),
    grants.map((grant) => comment(`  ${grant}`)),
    findings.length > 0
      ? comment(
          `It has ${count(findings.length, "finding")}; \`${command}\` shows ${findings.length > 1 ? "them" : "it"}.`,
        )
      : [],
  );
}

export function gateText(report: GateReport, style: Style): string {
  const { notes = [] } = report;
  return lines(
    gateLines(report, style.bold(printable(report.file))),
    notes.map((text) => `${style.cyan("note")}: ${printable(text)}`),
  );
}

function gateLines(report: GateReport, file: string): string[] {
  const { template, grants, added, image, needsSignature, alreadySigned, signed } = report;
  if (signed) {
    const approver = printable(signed.approvedBy);
    if (!alreadySigned) return [`Signed ${file} as ${approver}.`];
    return [
      `${file}, signed by ${approver}, already approves these grants, so nothing was written.`,
      `To replace it, run \`sandpact gate ${printable(shellWord(template))}\` and sign that draft.`,
    ];
  }
  const signing = `runs \`${printable(signCommand(template))}\``;
  return [
    `Drafted ${file} with ${count(grants.length, "grant")}.`,
    added.length > 0 ? `New: ${printable(listed(added))}.` : [],
    image ? `Image: ${printable(image)}.` : [],
    "Its reason is only copied from the template, so rewrite it for these grants.",
    `It fails validation until a reviewer ${needsSignature ? signing : "fills in approvedBy"}.`,
  ].flat();
}

/** All that a signature is about to approve. */
export function signingText(
  { template, file, grants, added, image, signed }: Signing,
  style: Style,
): string {
  const isNew = new Set(added);
  const shown = grants.map((grant) => (isNew.has(grant) ? `${grant} (new)` : grant));
  const rows: Cell[][] = [
    ["Template", `${template} on ${signed.runtime}`],
    ["Scope", signed.scope],
    ["Approver", signed.approvedBy],
    ["Date", signed.date],
    ["Expires", signed.expires ?? "never"],
    ...(image ? [["Image", image]] : []),
    ["Grants", shown[0] ?? "none"],
    ...shown.slice(1).map((grant) => ["", grant]),
  ];
  return lines(`Signing ${style.bold(printable(file))}`, table(rows, "  "));
}
