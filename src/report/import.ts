import { printable } from "../finding/printable.js";
import { count, listed } from "../finding/words.js";
import type { ImportReport, OwnFirewall } from "../generated/types.js";
import { findingLines } from "./findings.js";
import { type Cell, lines, type Style, table } from "./style.js";

export function importText(report: ImportReport, style: Style): string {
  const { folder, grants, defaults, leftOver, firewall, findings } = report;
  const { notCarried = [], ignored = [] } = report;
  const omitted = notCarried.map(({ setting, cause, file, line }): Cell[] => [
    setting,
    [`${file}:${line}`, style.dim],
    cause,
  ]);
  const rows = leftOver.map(({ grant, cause, file, line }): Cell[] => [
    [grant, style.red],
    [`${file}:${line}`, style.dim],
    cause,
  ]);
  return lines(
    findingLines(findings, style),
    `Wrote ${style.bold(printable(folder))} with ${count(grants.length, "grant")}.`,
    defaults.length > 0 ? `Check the defaults for ${listed(defaults)}.` : [],
    ignored.length > 0 ? printable(`Minor keys that are dropped: ${listed(ignored)}.`) : [],
    grants.length > 0
      ? "It fails validation until a reviewer completes its gate; `sandpact validate` says how."
      : [],
    omitted.length > 0
      ? ["", "Not carried, though the work may need it:", ...table(omitted, "  ")]
      : [],
    rows.length > 0
      ? [
          "",
          `Left over, since a template cannot state ${rows.length > 1 ? "them" : "it"}:`,
          ...table(rows, "  "),
        ]
      : [],
    firewall ? firewallLines(firewall) : [],
  );
}

function firewallLines({ hosts, steps }: OwnFirewall): string[] {
  const names = listed(hosts.map(({ host }) => host));
  return [
    "",
    "NET_ADMIN is not carried: whoever can set a firewall inside can lift it, so this template's egress is open.",
    "For an allowlist that is enforced outside the sandbox:",
    ...steps.map((step, index) => `  ${index + 1}. ${printable(step)}`),
    hosts.length > 0
      ? `The original names ${names}. They are comments in template.yaml; its script may allow more.`
      : "No list of hosts could be read plainly from the original's files.",
  ];
}
