import { REFUSALS } from "../lint/refusals.js";
import { RULES } from "../lint/rules/index.js";
import { packageVersion } from "../package.js";
import { type CheckReport, checkRun } from "../report/ci/check-run.js";
import { github } from "../report/ci/github.js";
import { gitlab } from "../report/ci/gitlab.js";
import { junit } from "../report/ci/junit.js";
import { sarif } from "../report/ci/sarif.js";
import { pathsFromGitTop } from "../source/repository-path.js";

const FORMATS = { sarif, github, gitlab, junit };

/** Gives the pure formatters what they need of the disk. Only a run that asks for one loads this. */
export function formatForCi(
  format: keyof typeof FORMATS,
  report: CheckReport,
  { command, cwd }: { command: string; cwd: string },
): string {
  const origin = { command, version: packageVersion(), rules: [...RULES, ...REFUSALS] };
  return FORMATS[format](checkRun(report, origin, pathsFromGitTop(cwd)));
}
