import { basename, dirname, join, sep } from "node:path";
import { whyUnreadable } from "../document/read.js";
import { SandpactError } from "../finding/error.js";
import { BUILT_IN_REGISTRY } from "../package.js";
import { type Entry, labelOf, type Tree } from "../source/tree.js";

export const DEFAULT_REGISTRY = "templates";
export const ARCHIVE = "archive";
/** Beside a config with `extends`: the copy of what it extends. */
export const SHARED_FOLDER = "sandpact.shared";
export const TEMPLATE_FILES = ["template.yaml", "template.yml", "template.json"];
export const CONFIG_FILES = ["sandpact.yaml", "sandpact.yml"] as const;

export const isTemplateFile = (path: string): boolean => TEMPLATE_FILES.includes(basename(path));

export function isConfig(path: string): boolean {
  return CONFIG_FILES.some((name) => name === basename(path));
}

/** The folder beside which the copy of a shared config stands, if a path is in one. */
export function ownerOfCopy(path: string): string | undefined {
  const index = (path + sep).indexOf(sep + SHARED_FOLDER + sep);
  return index < 0 ? undefined : dirname(path.slice(0, index + 1) + SHARED_FOLDER);
}

export const isCopied = (path: string): boolean => ownerOfCopy(path) !== undefined;

export interface TemplateFolder {
  /** The folder's name, which is the id that other templates and commands know it by. */
  readonly id: string;
  readonly path: string;
  readonly registry: string;
  readonly archived: boolean;
  readonly builtIn: boolean;
  /** It lies in the copy of a shared config, which only `sandpact update` writes. */
  readonly shared?: boolean;
}

export function templateFolderAt(path: string): TemplateFolder {
  const archived = basename(dirname(path)) === ARCHIVE;
  const registry = dirname(archived ? dirname(path) : path);
  const builtIn = registry === BUILT_IN_REGISTRY;
  return { id: basename(path), path, registry, archived, builtIn, shared: isCopied(path) };
}

export function existing(tree: Tree, folder: string, names: readonly string[]): string[] {
  return names.map((name) => join(folder, name)).filter((path) => tree.kind(path) !== undefined);
}

export function hasTemplateFile(tree: Tree, folder: string): boolean {
  return TEMPLATE_FILES.some((name) => tree.kind(join(folder, name)) !== undefined);
}

export function entriesOf(tree: Tree, folder: string): Entry[] {
  try {
    return tree.kind(folder) === "folder" ? tree.list(folder) : [];
  } catch (error) {
    const message = `the folder ${labelOf(tree, folder)} cannot be read: ${whyUnreadable(error)}`;
    throw new SandpactError("usage", message);
  }
}

/** Such as .github: it may stand in a registry, and is no template. */
export function isToolFolder(tree: Tree, folder: string): boolean {
  return basename(folder).startsWith(".") && !hasTemplateFile(tree, folder);
}

/** Every folder of a registry that should hold a template, the archived ones last. */
export function templateFolders(tree: Tree, registry: string): TemplateFolder[] {
  return Array.from(templatePaths(tree, registry), templateFolderAt);
}

export function* templatePaths(tree: Tree, registry: string): Generator<string> {
  const archive = join(registry, ARCHIVE);
  for (const parent of [registry, archive]) {
    for (const { name, kind, isLink } of entriesOf(tree, parent)) {
      const path = join(parent, name);
      // A broken link may have been a template, so it is reported and not passed over.
      const isCandidate = kind === "folder" || (kind === "other" && isLink);
      if (isCandidate && !isToolFolder(tree, path) && path !== archive) yield path;
    }
  }
}

export function holdsTemplates(tree: Tree, folder: string): boolean {
  for (const path of templatePaths(tree, folder)) if (hasTemplateFile(tree, path)) return true;
  return false;
}
