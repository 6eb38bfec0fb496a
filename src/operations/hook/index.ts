import { basename, dirname, resolve } from "node:path";
import { readText } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import { isError } from "../../finding/finding.js";
import type { Finding } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import { Affected } from "../../project/affected.js";
import { locatorFor } from "../../project/select.js";
import {
  CONFIG_FILES,
  existing,
  hasTemplateFile,
  isConfig,
  isTemplateFile,
  SHARED_FOLDER,
  templateFolders,
} from "../../registry/layout.js";
import { Locator, type Selection, wholeOf } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { holdsOurs, isRegistry, looksLikeOurs } from "../../registry/recognise.js";
import { upToGitTop } from "../../source/ancestors.js";
import { changedIn } from "../../source/changed.js";
import { nextCommit } from "../../source/next-commit.js";
import { isWithin, labelOf } from "../../source/tree.js";
import { validateSelections } from "../validate.js";
import { type Commit, commitsIn } from "./commits.js";

/** What an agent must put right before it goes on. */
export interface Objection {
  readonly reason: string;
  readonly errors: readonly Finding[];
}

/** Checks the templates that an edited file bears on. */
export async function checkEdit(file: string, cwd: string): Promise<Objection | undefined> {
  const locator = locatorFor({ cwd });
  const errors = await errorsIn(locator, watchedAt(locator, resolve(cwd, file)));
  return objection("the edit is saved, but a template fails", errors);
}

/** Checks what each `git commit` in a shell line would record. */
export async function checkShellLine(line: string, cwd: string): Promise<Objection | undefined> {
  for (const commit of commitsIn(line, cwd)) {
    const found = await checkCommit(commit);
    if (found) return found;
  }
  return undefined;
}

async function checkCommit(commit: Commit): Promise<Objection | undefined> {
  const onDisk = locatorFor({ cwd: commit.folder });
  const unknowable = (verb: string, path: string) => ({
    reason: `the commit is blocked: this line may ${verb} ${labelOf(onDisk.tree, path)}, so it cannot be checked. Run a plain git commit as a command of its own`,
    errors: [],
  });
  const changing = commit.isRewritten
    ? selectionsFor(onDisk, [])[0]?.registry
    : firstWatched(onDisk, commit.touched);
  if (changing) return unknowable("change", changing);

  const next = foreseen(commit);
  if (next) {
    const locator = new Locator(next.tree);
    // Read one by one, each file would cost its own git processes.
    next.tree.prefetch(next.changed.filter(isTemplateFile));
    const selections = selectionsFor(locator, next.changed);
    next.tree.prefetch(selections.map(({ registry }) => registry));
    const affected = new Affected(changedIn(next.tree, next.changed));
    const errors = await errorsIn(locator, selections, affected);
    const reason =
      "the commit is blocked: a template fails as it would be committed. Correct it, and stage the correction";
    if (errors.length > 0 || !commit.isUncertain) return objection(reason, errors);
  }
  const leftOut = next?.leftOut() ?? [];
  const failing = objection(
    "the commit is blocked: a template fails in the working tree, and this command may stage it",
    await errorsIn(onDisk, selectionsFor(onDisk, leftOut)),
  );
  if (failing) return failing;
  // All and nothing both pass, but a part may not: a template without its gate.
  const optional = leftOut.find((path) => watchedAt(onDisk, path).length > 0);
  return optional === undefined ? undefined : unknowable("stage", optional);
}

/** Undefined where git cannot say yet, as before `git init` or in a merge that is still to be resolved. */
function foreseen(commit: Commit) {
  try {
    return nextCommit(commit);
  } catch (error) {
    if (error instanceof SandpactError) return undefined;
    throw error;
  }
}

/** The roots around the command and at the repository's top, and all else that the commit changes. */
function selectionsFor(locator: Locator, changed: readonly string[]): Selection[] {
  const { tree } = locator;
  const top = [...upToGitTop(tree, tree.cwd)].at(-1) ?? tree.cwd;
  const around = [tree.cwd, top].flatMap((folder) => watchedAround(locator, folder));
  const others = changed.filter((path) => !holds(around, path));
  return [...around, ...others.flatMap((path) => watchedAt(locator, path))];
}

function holds(selections: readonly Selection[], path: string): boolean {
  return selections.some(({ registry }) => isWithin(path, registry));
}

function firstWatched(locator: Locator, paths: readonly string[]): string | undefined {
  const selections = paths.length > 0 ? selectionsFor(locator, []) : [];
  return paths.find(
    (path) =>
      isConfig(path) || holds(selections, path) || configsRestingOn(locator, path).length > 0,
  );
}

async function errorsIn(
  locator: Locator,
  selections: readonly Selection[],
  affected?: Affected,
): Promise<Finding[]> {
  const { tree } = locator;
  const registries = [...new Set(selections.map(({ registry }) => registry))];
  const hasTemplates = (registry: string) =>
    isRegistry(tree, locator.configFor(registry), registry) &&
    templateFolders(tree, registry).length > 0;
  if (registries.some(hasTemplates))
    return (await validateSelections(locator, selections, { affected })).findings.filter(isError);
  // A config may come before its first template. This throws if it could judge none.
  for (const registry of registries)
    await Linter.for(new Project(tree, locator.configFor(registry)));
  return [];
}

function objection(reason: string, errors: readonly Finding[]): Objection | undefined {
  return errors.length > 0 ? { reason, errors } : undefined;
}

/** What a change to a file bears on. For any other file it is nothing, and no config is parsed. */
export function watchedAt(locator: Locator, path: string): Selection[] {
  const { tree } = locator;
  const resting = configsRestingOn(locator, path);
  if (resting.length > 0) return resting.flatMap((config) => ours(locator, locator.select(config)));
  if (isConfig(path)) return ours(locator, locator.select(path));
  const isInTemplate =
    isTemplateFile(path) ||
    [...upToGitTop(tree, dirname(path))].some((folder) => hasTemplateFile(tree, folder));
  const selections = isInTemplate ? locator.select(path) : [];
  // Any template may have extended one that is gone.
  const remaining = selections.flatMap(({ registry, folder }) =>
    folder ? { registry, folder: tree.kind(folder) && folder } : [],
  );
  return ours(locator, remaining);
}

/** The configs whose shared copy holds a file, or whose signers it is. */
function configsRestingOn(locator: Locator, path: string): string[] {
  const { tree } = locator;
  const above = [...upToGitTop(tree, path)];
  const copy = above.findLast((folder) => basename(folder) === SHARED_FOLDER);
  if (copy) return existing(tree, dirname(copy), CONFIG_FILES);
  // The text is searched first, so that a broken config stops no edit of any other file.
  const mayNameIt = (text: string) => text.includes("signers") && text.includes(basename(path));
  return above
    .flatMap((folder) => existing(tree, folder, CONFIG_FILES))
    .filter((config) => mayNameIt(readText(tree, config).file.text))
    .filter((config) => locator.configAround(dirname(config)).gates.signers?.file.path === path);
}

/** The registries of the root that a folder is in. */
export function watchedAround(locator: Locator, folder: string): Selection[] {
  return ours(locator, wholeOf(locator.configAround(folder)));
}

/** A hook runs unasked in every repository, so with no config the files must show whose they are. */
function ours(locator: Locator, selections: readonly Selection[]): Selection[] {
  const { tree } = locator;
  return selections.filter(({ registry, folder }) => {
    const config = locator.configFor(registry);
    if (config.file && config.registries.includes(registry)) return true;
    return folder ? looksLikeOurs(tree, folder, registry) : holdsOurs(tree, registry);
  });
}
