import type { Finding, Fix, Severity } from "../generated/types.js";
import { locate, type Place } from "./place.js";

/** What a reader or a rule says is wrong, before it has a severity, a line and a column. */
export interface Fault {
  readonly at: Place;
  readonly message: string;
  readonly subject?: string;
  /** What to do, where that is more exact than the rule's own advice. */
  readonly help?: string;
  readonly related?: readonly { readonly at: Place; readonly message: string }[];
  /** An edit of the file at fault. With `restsOn`, it is right only if what stands there is to stay. */
  readonly fix?: Fix & { readonly restsOn?: Place };
}

/** All that `explain` says of an id, so that none can be reported without it. */
export interface FindingKind {
  readonly id: string;
  readonly severity: Severity;
  /** What must hold, in one sentence. */
  readonly summary: string;
  readonly why: string;
  readonly help: string;
}

export function toFinding(fault: Fault, kind: FindingKind): Finding {
  return {
    rule: kind.id,
    severity: kind.severity,
    message: fault.message,
    ...(fault.subject !== undefined && { subject: fault.subject }),
    help: fault.help ?? kind.help,
    ...locate(fault.at),
    related: (fault.related ?? []).map(({ at, message }) => ({ message, ...locate(at) })),
  };
}

export function isError(finding: Pick<Finding, "severity">): boolean {
  return finding.severity === "error";
}

export function inReadingOrder(findings: readonly Finding[]): Finding[] {
  return findings.toSorted((a, b) => {
    if (a.file !== b.file) return a.file < b.file ? -1 : 1;
    return a.line - b.line || a.column - b.column;
  });
}
