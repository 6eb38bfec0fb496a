import { stringify } from "yaml";
import { printable, printableLines } from "../finding/printable.js";
import type { Cost, Enforcement, PlanReport } from "../generated/types.js";
import { findingLines } from "./findings.js";
import { type Cell, lines, type Style, table } from "./style.js";

export function planText(report: PlanReport, style: Style): string {
  const section = (title: string, body: readonly string[]) => [style.bold(title), ...body, ""];
  const options = printableLines(JSON.stringify(report.options, null, 2)).split("\n");
  const statuses = report.enforcement.map((row) => [row.field, statusCell(row, style), row.reason]);
  const remarks = remarkLines(report, style);
  return lines(
    `${style.bold(printable(report.template))} on ${report.runtime} (${report.isolation} isolation)`,
    verdict(report, style),
    remarks,
    remarks.at(-1) === "" ? [] : "",
    section(
      "Grants",
      table(report.grants.length > 0 ? report.grants.map((grant) => [grant]) : [["none"]], "  "),
    ),
    section("Enforcement", table(statuses, "  ")),
    section(
      "Probes",
      table(
        report.probes.map(({ check, declared }) => [check, declared]),
        "  ",
      ),
    ),
    section("Cost", [`  ${costText(report.cost)}`]),
    style.bold("Create options"),
    options.map((line) => `  ${line}`),
  );
}

/** Only the options, and only if they are approved: this is piped into whatever creates them. */
export function planYaml({ approved, options }: PlanReport): string {
  return approved ? yaml(options) : "";
}

/** What the options alone do not say. */
export function planRemarks(report: PlanReport, style: Style): string {
  return lines(remarkLines(report, style), verdict(report, style));
}

function remarkLines({ findings, notes }: PlanReport, style: Style): string[] {
  return [
    ...findingLines(findings, style),
    ...notes.map((note) => `${style.cyan("note")}: ${printable(note)}`),
  ];
}

function verdict({ approved }: PlanReport, style: Style): string {
  return approved
    ? `${style.green("✓")} approved; nothing was created`
    : `${style.red("✗")} not approved`;
}

function statusCell({ status, accepted }: Enforcement, style: Style): Cell {
  if (accepted) return ["unsupported (accepted)", style.yellow];
  return [status, { enforced: style.green, partial: style.yellow, unsupported: style.red }[status]];
}

export function money(dollars: number): string {
  return `$${Number(dollars.toPrecision(3))}`;
}

function costText({ hourly, worstCase, source }: Cost): string {
  if (hourly === null) return `unknown (${source})`;
  const run =
    worstCase === null ? "with no deadline to bound a run" : `at most ${money(worstCase)} a run`;
  return `${money(hourly)} an hour, ${run} (${source})`;
}

/** Every text is quoted, since kubectl reads YAML 1.1, where `no` and `1_000` are not text. */
function yaml(value: object): string {
  return printableLines(
    stringify(value, {
      defaultStringType: "QUOTE_DOUBLE",
      defaultKeyType: "PLAIN",
      doubleQuotedAsJSON: true,
      compat: "yaml-1.1",
      aliasDuplicateObjects: false,
    }),
  );
}
