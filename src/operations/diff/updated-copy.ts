import { join } from "node:path";
import { readText } from "../../document/read.js";
import { isError } from "../../finding/finding.js";
import type { Finding } from "../../generated/types.js";
import { wholeOf } from "../../registry/locator.js";
import type { Project } from "../../registry/project.js";
import { sharedConfigs } from "../../registry/shared/bind.js";
import { LOCK_FILE } from "../../registry/shared/copy.js";
import { checkProject } from "../validate.js";
import type { Changes } from "./changes.js";
import { onlyNew } from "./compare.js";

/**
 * The errors that a root gains with a new or updated copy, such as an id that is now used twice.
 * The base's config judges all else, and cannot see these. They only ever add to what it found.
 */
export async function errorsOfUpdate(
  before: Project | undefined,
  after: Project,
  reported: readonly Changes[],
): Promise<Changes> {
  if (!after.config.shared || (before && locksOf(before) === locksOf(after))) return {};
  const seen = new Set(
    reported.flatMap(({ findings = [] }) => findings.filter(isError).map(keyOf)),
  );
  const errors = (await errorsIn(after)).filter((error) => !seen.has(keyOf(error)));
  const olds = before && errors.length > 0 ? await errorsIn(before) : [];
  return { findings: onlyNew(errors, () => olds) };
}

/** Two configs may word one fault differently, or report it from its other end. */
function keyOf(finding: Finding): string {
  const files = [finding, ...finding.related].map(({ file }) => file);
  return JSON.stringify([finding.rule, finding.subject ?? finding.message, files.sort()]);
}

/** A lock holds the digest of its copy, so it changes whenever an update changes that. */
function locksOf({ tree, config }: Project): string {
  return sharedConfigs(config)
    .map(({ root }) => readText(tree, join(root, LOCK_FILE)).file.text)
    .join("\n");
}

async function errorsIn(project: Project): Promise<Finding[]> {
  const parts = await checkProject(project, wholeOf(project.config));
  return parts.flatMap(({ findings }) => findings.filter(isError));
}
