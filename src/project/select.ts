import { resolve } from "node:path";
import { whyUnreadable } from "../document/read.js";
import { SandpactError } from "../finding/error.js";
import { didYouMean, quote } from "../finding/words.js";
import type { Options } from "../options.js";
import {
  existing,
  holdsTemplates,
  isCopied,
  TEMPLATE_FILES,
  templateFolderAt,
} from "../registry/layout.js";
import { Locator, type Selection, wholeOf } from "../registry/locator.js";
import { Project } from "../registry/project.js";
import { requireCopy } from "../registry/shared/read.js";
import type { Template } from "../registry/template.js";
import { DiskTree } from "../source/disk.js";
import type { Tree } from "../source/tree.js";
import { type Confinement, confinedTo, refuseConfigAbove } from "./confine.js";

export function locatorFor({ cwd = ".", config, confined }: Options & Confinement): Locator {
  const disk = new DiskTree(resolve(cwd));
  const configPath = config === undefined ? undefined : resolve(disk.cwd, config);
  if (confined && !configPath) refuseConfigAbove(disk);
  return new Locator(confined ? confinedTo(disk.cwd) : disk, configPath, disk);
}

/** What the PATH arguments name; with none, the root that the working directory is in. */
export async function selectPaths(
  locator: Locator,
  paths: readonly string[],
): Promise<Selection[]> {
  const { tree } = locator;
  if (paths.length === 0) {
    const config = locator.configAround(tree.cwd);
    const isRoot =
      config.file !== undefined || config.registries.some((registry) => tree.kind(registry));
    return isRoot ? wholeOf(config) : selectPath(locator, ".");
  }
  // An unset shell variable must not come to mean the working directory.
  if (paths.includes("")) throw new SandpactError("usage", "a path is empty");
  const expanded = await Promise.all(
    paths.map((path) => (tree.kind(resolve(tree.cwd, path)) ? path : matches(path, tree))),
  );
  return expanded.flat().flatMap((path) => selectPath(locator, path));
}

function selectPath(locator: Locator, path: string): Selection[] {
  const selections = locator.select(resolve(locator.tree.cwd, path));
  if (selections.length > 0) return selections;
  const next =
    "run `sandpact init` to create one, or `sandpact audit` to check other sandbox configs";
  throw new SandpactError(
    "usage",
    `there is nothing to check: no template was found at ${quote(path)}; ${next}`,
  );
}

/** A shell leaves a pattern as it is when it is quoted or matches nothing, and on Windows always. */
async function matches(pattern: string, tree: Tree): Promise<string[]> {
  const { isPattern, pathsMatching } = await import("../source/glob.js");
  if (!isPattern(pattern)) throw new SandpactError("usage", `${quote(pattern)} does not exist`);
  let found: string[];
  try {
    found = pathsMatching(tree, pattern);
  } catch (error) {
    const message = `${quote(pattern)} cannot be searched for: ${whyUnreadable(error)}`;
    throw new SandpactError("usage", message);
  }
  if (found.length === 0)
    throw new SandpactError(
      "usage",
      `there is nothing to check: ${quote(pattern)} matches no file`,
    );
  return found;
}

/** The templates of the root that the working directory is in. There may be none. */
export function homeProject(locator: Locator): Project {
  const { tree } = locator;
  const config = locator.configAround(tree.cwd);
  const isLooseRegistry =
    !config.file &&
    !config.registries.some((path) => tree.kind(path)) &&
    holdsTemplates(tree, tree.cwd);
  return isLooseRegistry
    ? Project.around(tree, locator.configFor(tree.cwd), tree.cwd)
    : new Project(tree, config);
}

export interface Selected {
  readonly project: Project;
  readonly template: Template;
}

/** Built-in templates are the user's own only in sandpact's repository. */
export function isForeignBuiltIn({ project, template: { folder } }: Selected): boolean {
  return folder.builtIn && !project.config.registries.includes(folder.registry);
}

/** Whether writing in a template's folder would write in a shared copy, also through a link. */
export function isInCopy({ project: { tree }, template: { folder } }: Selected): boolean {
  return folder.shared || isCopied(tree.realPath?.(folder.path) ?? folder.path);
}

/** A TEMPLATE argument is a path, an id in the user's registry, or else a built-in id. */
export function selectTemplate(locator: Locator, reference: string): Selected {
  const { tree } = locator;
  const path = resolve(tree.cwd, reference);
  const looksLikePath = /[/\\]|^\.\.?$/.test(reference);
  const isPath =
    looksLikePath || tree.kind(path) === "file" || existing(tree, path, TEMPLATE_FILES).length > 0;
  return isPath
    ? templateAt(locator, reference, path)
    : templateNamed(homeProject(locator), reference);
}

function templateAt(locator: Locator, reference: string, path: string): Selected {
  if (!locator.tree.kind(path))
    throw new SandpactError("usage", `${quote(reference)} does not exist`);
  const [selection] = locator.select(path);
  if (!selection?.folder)
    throw new SandpactError(
      "usage",
      `${quote(reference)} is not a template folder, or a file in one`,
    );
  const folder = templateFolderAt(selection.folder);
  // A built-in is bound by the user's policy however it is named.
  const project = folder.builtIn
    ? homeProject(locator).builtIns
    : Project.around(locator.tree, locator.configFor(selection.registry), selection.registry);
  requireCopy(project.config);
  return { project, template: project.load(folder) };
}

export function templateNamed(home: Project, id: string): Selected {
  requireCopy(home.config);
  for (const project of [home, home.builtIns]) {
    const [folder] = project.named(id);
    if (folder) return { project, template: project.load(folder) };
  }
  const hint = didYouMean(id, home.knownIds) || "; `sandpact list` shows them";
  throw new SandpactError("usage", `there is no template ${quote(id)}${hint}`);
}
