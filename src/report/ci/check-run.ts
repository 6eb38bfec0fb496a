import { createHash } from "node:crypto";
import type { AuditReport, DiffReport, Finding, ValidateReport } from "../../generated/types.js";
import type { Rule } from "../../lint/rule.js";
import { turns } from "./turns.js";

export type CheckReport = ValidateReport | AuditReport | DiffReport;

export interface TrackedFinding extends Finding {
  /** Unique in its run, and the same for as long as the fault stays in its file. */
  readonly fingerprint: string;
}

interface Origin {
  readonly command: string;
  readonly version: string;
  readonly rules: readonly Pick<Rule, "id" | "category" | "summary" | "why" | "help">[];
}

/** A report as every CI format needs it. Its paths are from the top of the repository. */
export interface CheckRun extends Origin {
  /** Those that were checked. A finding may also be in another, such as a gate. */
  readonly files: readonly string[];
  readonly findings: readonly TrackedFinding[];
}

export function checkRun(
  report: CheckReport,
  origin: Origin,
  pathOf: (label: string) => string,
): CheckRun {
  const moved = <Item extends { file: string }>(item: Item) => ({
    ...item,
    file: pathOf(item.file),
  });
  const files = "sandboxes" in report ? report.sandboxes.map(({ file }) => file) : report.files;
  return {
    ...origin,
    files: [...new Set(files?.map(pathOf))],
    findings: tracked(
      report.findings.map((finding) => ({
        ...moved(finding),
        related: finding.related.map(moved),
      })),
    ),
  };
}

function tracked(findings: readonly Finding[]): TrackedFinding[] {
  const turnOf = turns();
  return findings.map((finding) => {
    const { rule, file, sandbox, subject, message } = finding;
    // A subject outlasts its message, which may be reworded or name a limit that changes.
    const identity = JSON.stringify([rule, file, sandbox, subject ?? message]);
    const hash = createHash("sha256").update(`${identity}${turnOf(identity)}`);
    return { ...finding, fingerprint: hash.digest("hex").slice(0, 32) };
  });
}
