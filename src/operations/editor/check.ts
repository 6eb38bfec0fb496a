import { basename, dirname, parse, resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { isError } from "../../finding/finding.js";
import { locate } from "../../finding/place.js";
import type { Finding } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import { isNativeName, readNativeFiles } from "../../native/discover.js";
import { rootOf } from "../../native/root.js";
import { Affected } from "../../project/affected.js";
import { collated } from "../../project/findings.js";
import { gateNames } from "../../registry/gate.js";
import {
  CONFIG_FILES,
  existing,
  isConfig,
  isTemplateFile,
  templateFolderAt,
} from "../../registry/layout.js";
import type { Locator, Selection } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { copyHolding } from "../../registry/shared/bind.js";
import { sharedCopy } from "../../registry/shared/read.js";
import { isGitTop } from "../../source/ancestors.js";
import { Changed } from "../../source/changed.js";
import { isWithin, labelOf, type Tree } from "../../source/tree.js";
import { auditPaths } from "../audit/index.js";
import { watchedAround, watchedAt } from "../hook/index.js";
import { validateSelections } from "../validate.js";

/** What `validate` and `audit` say of one open file. */
export interface Verdict {
  readonly findings: readonly Finding[];
  /** Errors that fail it from another file, such as a gate that is not open. */
  readonly elsewhere: readonly Finding[];
  /** What was thrown in place of a report. */
  readonly failures: readonly unknown[];
}

/**
 * Checks any of the open files, when it is asked to. It never throws: a check that fails is in the
 * verdict of each file that needed it.
 */
export function checkerOf(
  locator: Locator,
  paths: readonly string[],
): (path: string) => Promise<Verdict> {
  const { tree } = locator;
  const ofTemplate = once((folder: string) => validateTemplate(locator, folder));
  const ofProject = once((selections: Selection[]) => validateAround(locator, selections));
  const audited = once(async (root: string) => {
    const targets = pathsToAudit(tree, root, paths);
    return targets.length > 0 ? auditPaths(locator, targets, { mayBeEmpty: true }) : [];
  });

  async function validate(path: string): Promise<Partial<Verdict>> {
    const watched = watchedAt(locator, path);
    const around = async () => ofProject(watchedAround(locator, dirname(path)));
    // A dev container may name any file.
    if (watched.length === 0) return { findings: await around().catch(unlessBadConfig) };

    const folder = locator.select(path)[0]?.folder;
    const own = folder ? await ofTemplate(folder) : await ofProject(watched);
    if (folder && isTemplateFile(path)) return { findings: own, elsewhere: own };
    const findings = folder && !isGate(path) ? [...own, ...(await around())] : own;
    return { findings, elsewhere: own.filter(({ rule }) => rule === sharedCopy.id) };
  }

  async function audit(path: string): Promise<Partial<Verdict>> {
    if (isGate(path) || (isTemplateFile(path) && watchedAt(locator, path).length > 0)) return {};
    const own = isNativeName(basename(path)) ? readNativeFiles(tree, [{ path }]) : [];
    const all = audited(rootOf(tree, path));
    const parts = await (own.length > 0 || isConfig(path) ? all : all.catch(unlessBadConfig));
    const findings = parts.flatMap((part) => part.findings);
    const unread = own.flatMap(({ problems }) => problems.map(({ at }) => locate(at)));
    const stopsIt = ({ rule, file, line }: Finding) =>
      rule === sharedCopy.id || unread.some((at) => at.file === file && at.line === line);
    return { findings, elsewhere: own.length > 0 ? findings.filter(stopsIt) : [] };
  }

  return once(async (path: string): Promise<Verdict> => {
    const parts = [await validate(path).catch(failed), await audit(path).catch(failed)];
    const label = labelOf(tree, path);
    const findings = parts.flatMap((part) => part.findings ?? []);
    const elsewhere = parts.flatMap((part) => part.elsewhere ?? []).filter(isError);
    const isShown = ({ file }: Finding) => {
      const other = resolve(tree.cwd, file);
      return paths.includes(other) && isWithin(other, dirname(path));
    };
    const isTold = (error: unknown) =>
      error instanceof SandpactError && error.findings.some(({ file }) => file === label);
    return {
      findings: collated(findings.filter(({ file }) => file === label)),
      elsewhere: collated(elsewhere.filter((finding) => !isShown(finding))),
      failures: parts.flatMap((part) => part.failures ?? []).filter((error) => !isTold(error)),
    };
  });
}

function failed(error: unknown): Partial<Verdict> {
  return { findings: error instanceof SandpactError ? error.findings : [], failures: [error] };
}

/** A broken config is no fault of every package.json beside it. */
function unlessBadConfig(error: unknown): never[] {
  if (error instanceof SandpactError) return [];
  throw error;
}

const isGate = (path: string) => gateNames([{ name: basename(path) }]).length > 0;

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

/** Without those that extend it: what they inherit is reported in their own files. */
async function validateTemplate(locator: Locator, path: string): Promise<readonly Finding[]> {
  const { tree } = locator;
  const folder = templateFolderAt(path);
  const config = locator.configFor(folder.registry);
  if (config.copyFindings) return config.copyFindings;
  const copy = copyHolding(path, config);
  const project = copy
    ? new Project(tree, { ...copy, shared: undefined })
    : Project.around(tree, config, folder.registry);
  return (await Linter.for(project)).template(project.load(folder));
}

/** All that can be found outside the templates' folders, which is what `--changed` never leaves out. */
async function validateAround(locator: Locator, selections: Selection[]): Promise<Finding[]> {
  const [first] = selections;
  if (!first) return [];
  const project = new Project(locator.tree, locator.configFor(first.registry));
  const { settings, copyFindings } = project.config;
  if (copyFindings || !settings.get("templates").isAbsent || project.folders.length > 0) {
    const affected = new Affected(new Changed(parse(first.registry).root, [], []));
    return (await validateSelections(locator, selections, { affected })).findings;
  }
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
