import { stringify } from "yaml";
import { printable, printableLines } from "../finding/printable.js";
import { count, listed } from "../finding/words.js";
import type { GateReport, ListedTemplate, ListReport, ShowReport } from "../generated/types.js";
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

/** Valid YAML: all that is not the template is a comment. */
export function showText({ file, template, grants, findings }: ShowReport, style: Style): string {
  const comment = (text: string) => style.dim(`# ${printable(text)}`);
  return lines(
    comment(file),
    printableLines(stringify(template, { lineWidth: 0 })),
    comment(grants.length > 0 ? "Grants:" : "It grants nothing."),
    grants.map((grant) => comment(`  ${grant}`)),
    findings.length > 0
      ? comment(`It has ${count(findings.length, "finding")}; \`sandpact validate\` shows them.`)
      : [],
  );
}

export function gateText({ file, grants, added }: GateReport, style: Style): string {
  return lines(
    `Drafted ${style.bold(printable(file))} with ${count(grants.length, "grant")}.`,
    added.length > 0 ? `New: ${printable(listed(added))}.` : [],
    "It fails validation until a reviewer fills in approvedBy.",
  );
}
