import { SandpactError } from "../finding/error.js";
import { inReadingOrder, isError } from "../finding/finding.js";
import { count } from "../finding/words.js";
import type { Finding, Summary, ValidateReport } from "../generated/types.js";
import { Linter } from "../lint/linter.js";
import type { Selected } from "./select.js";

/** Sorted, and with one of each: templates that share a fault, such as a cycle, all report it. */
export function collated(findings: readonly Finding[]): Finding[] {
  const key = ({ rule, file, line, column, message, sandbox, related: [first] }: Finding) =>
    JSON.stringify([
      rule,
      file,
      line,
      column,
      message,
      sandbox,
      first?.file,
      first?.line,
      first?.column,
    ]);
  return inReadingOrder([...new Map(findings.map((finding) => [key(finding), finding])).values()]);
}

export function summarize(findings: readonly Finding[], checked: number, waived: number): Summary {
  const errors = findings.filter(isError).length;
  return { checked, errors, warnings: findings.length - errors, waived };
}

/** All that bears on using one template. */
export async function findingsOf({ project, template }: Selected): Promise<Finding[]> {
  const linter = await Linter.for(project);
  return collated([...linter.registry(template.folder.registry), ...linter.template(template)]);
}

export function refusal(id: string, findings: readonly Finding[]): SandpactError {
  const errors = findings.filter(isError);
  const message = `${id} is refused, with ${count(errors.length, "error")}: ${errors[0]?.message}`;
  return new SandpactError("refused", message, findings);
}

/** What stands in for the report on a template that is refused. */
export function refusalReport({ findings }: SandpactError): ValidateReport {
  return { formatVersion: 1, findings: [...findings], summary: summarize(findings, 1, 0) };
}
