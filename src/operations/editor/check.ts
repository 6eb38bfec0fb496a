import { basename, dirname, resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { isError } from "../../finding/finding.js";
import { locate } from "../../finding/place.js";
import type { Finding } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import { isNativeName, readNativeFiles } from "../../native/discover.js";
import { rootOf } from "../../native/root.js";
import { collated } from "../../project/findings.js";
import { gateNames } from "../../registry/gate.js";
import { CONFIG_FILES, existing, isConfig, TEMPLATE_FILES } from "../../registry/layout.js";
import type { Locator, Selection } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { sharedCopy } from "../../registry/shared/read.js";
import { isGitTop } from "../../source/ancestors.js";
import { isWithin, labelOf, type Tree } from "../../source/tree.js";
import { auditPaths } from "../audit/index.js";
import { watchedAt } from "../hook/index.js";
import { validateSelections } from "../validate.js";

/** What `validate` and `audit` say of one open file. */
export interface Verdict {
  readonly findings: readonly Finding[];
  /** Errors that fail it from a file that is not open, such as its gate. */
  readonly elsewhere: readonly Finding[];
  /** What was thrown in place of a report. */
  readonly failures: readonly unknown[];
}

/** By path. It never throws: a check that fails is in the verdict of each file that needed it. */
export async function checkOpenFiles(
  locator: Locator,
  paths: readonly string[],
): Promise<Map<string, Verdict>> {
  const { tree } = locator;
  const validated = once((selections: Selection[]) => validateWatched(locator, selections));
  const audited = once(async (root: string) => {
    const targets = pathsToAudit(tree, root, paths);
    return targets.length > 0 ? auditPaths(locator, targets, { mayBeEmpty: true }) : [];
  });

  async function validate(path: string): Promise<Partial<Verdict>> {
    const findings = await validated(watchedAt(locator, path));
    const isBeside = ({ file }: Finding) => isWithin(resolve(tree.cwd, file), dirname(path));
    const ofItsFolder = isTemplateFile(path) ? findings.filter(isBeside) : [];
    const ofCopy = findings.filter(({ rule }) => rule === sharedCopy.id);
    return { findings, elsewhere: [...ofItsFolder, ...ofCopy] };
  }

  async function audit(path: string): Promise<Partial<Verdict>> {
    const isGate = gateNames([{ name: basename(path) }]).length > 0;
    if (isGate || (isTemplateFile(path) && watchedAt(locator, path).length > 0)) return {};
    const own = isNativeName(basename(path)) ? readNativeFiles(tree, [{ path }]) : [];
    const parts = await audited(rootOf(tree, path)).catch((error: unknown) => {
      // A broken config is no fault of every package.json beside it.
      if (own.length > 0 || isConfig(path) || !(error instanceof SandpactError)) throw error;
      return [];
    });
    const findings = parts.flatMap((part) => part.findings);
    const unread = own.flatMap(({ problems }) => problems.map(({ at }) => locate(at)));
    const stopsIt = ({ rule, file, line }: Finding) =>
      rule === sharedCopy.id || unread.some((at) => at.file === file && at.line === line);
    return { findings, elsewhere: own.length > 0 ? findings.filter(stopsIt) : [] };
  }

  const open = new Set(paths.map((path) => labelOf(tree, path)));
  const verdicts = new Map<string, Verdict>();
  for (const path of paths) {
    const parts = [await validate(path).catch(failed), await audit(path).catch(failed)];
    const label = labelOf(tree, path);
    const findings = parts.flatMap((part) => part.findings ?? []);
    const elsewhere = parts.flatMap((part) => part.elsewhere ?? []).filter(isError);
    const own = collated(findings.filter(({ file }) => file === label));
    const isTold = (error: unknown) =>
      error instanceof SandpactError && error.findings.some(({ file }) => file === label);
    verdicts.set(path, {
      findings: own,
      elsewhere: collated(elsewhere.filter(({ file }) => !open.has(file))),
      failures: parts.flatMap((part) => part.failures ?? []).filter((error) => !isTold(error)),
    });
  }
  return verdicts;
}

function failed(error: unknown): Partial<Verdict> {
  return { findings: error instanceof SandpactError ? error.findings : [], failures: [error] };
}

const isTemplateFile = (path: string) => TEMPLATE_FILES.includes(basename(path));

/** Open files that need the same check share its result. */
function once<Input, Output>(check: (input: Input) => Promise<Output>) {
  const results = new Map<string, Promise<Output>>();
  return (input: Input) => {
    const key = JSON.stringify(input);
    const result = results.get(key) ?? check(input);
    results.set(key, result);
    return result;
  };
}

async function validateWatched(locator: Locator, selections: Selection[]): Promise<Finding[]> {
  const [first] = selections;
  if (!first) return [];
  const project = new Project(locator.tree, locator.configFor(first.registry));
  const { settings, copyFindings } = project.config;
  const isWhole = selections.every(({ folder }) => folder === undefined);
  if (!isWhole || copyFindings || !settings.get("templates").isAbsent || project.folders.length > 0)
    return (await validateSelections(locator, selections)).findings;
  // A config may be for `audit` alone, or come before its first template.
  return (await Linter.for(project)).config({ checkedEverything: false });
}

/**
 * Native files bear on each other, so the whole repository is read. A bare folder may be a home,
 * and is not searched. Open files are also named, since git may ignore them.
 */
function pathsToAudit(tree: Tree, root: string, open: readonly string[]): string[] {
  const named = open.filter((path) => isNativeName(basename(path)) && rootOf(tree, path) === root);
  const isBounded = isGitTop(tree, root) || existing(tree, root, CONFIG_FILES).length > 0;
  return isBounded ? [root, ...named] : named;
}
