import { printable } from "../../finding/printable.js";
import { json } from "../json.js";
import type { CheckRun } from "./check-run.js";

const SEVERITIES = { error: "major", warning: "minor" };

/** A Code Quality report. */
export function gitlab({ findings }: CheckRun): string {
  return json(
    findings.map(({ rule, severity, message, fingerprint, file, line }) => ({
      description: printable(message).toWellFormed(),
      check_name: rule,
      fingerprint,
      severity: SEVERITIES[severity],
      location: { path: file.toWellFormed(), lines: { begin: line } },
    })),
  );
}
