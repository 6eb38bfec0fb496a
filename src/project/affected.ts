import { basename, join, sep } from "node:path";
import { readText } from "../document/read.js";
import type { LeftOut } from "../generated/types.js";
import {
  ARCHIVE,
  isConfig,
  isCopied,
  TEMPLATE_FILES,
  type TemplateFolder,
} from "../registry/layout.js";
import type { Project } from "../registry/project.js";
import { readTemplate } from "../registry/read-template.js";
import { looksLikeOurs } from "../registry/recognise.js";
import { rulingConfigs, sharedConfigs } from "../registry/shared/bind.js";
import { Changed, folded, type WhyUnknown } from "../source/changed.js";
import { isWithin, labelOf, type Tree } from "../source/tree.js";

/** It can spell a word that no search of the text would find. */
const ESCAPE = /\\[ux\r\n]/;

/** Picks the templates that a change may give a new finding, and counts the rest. In doubt, it picks. */
export class Affected {
  readonly leftOut: LeftOut = { templates: 0 };

  constructor(private readonly changed: Changed | WhyUnknown) {}

  /** The ids to check, with those of deleted templates. Undefined stands for all. */
  idsIn(project: Project, isWanted?: (folder: TemplateFolder) => boolean): Set<string> | undefined {
    const { changed } = this;
    const reason = changed instanceof Changed ? whyAll(project, changed) : changed;
    if (changed instanceof Changed && !reason) return affectedIds(project, changed, isWanted);
    this.leftOut.whyAllChecked ??= reason;
    return undefined;
  }

  among(folders: readonly TemplateFolder[], ids: ReadonlySet<string> | undefined) {
    const picked = folders.filter(({ id }) => ids?.has(id) ?? true);
    this.leftOut.templates += folders.length - picked.length;
    return picked;
  }
}

function registriesOf({ registries, config }: Project): string[] {
  return [...registries, ...sharedConfigs(config).flatMap((copy) => copy.registries)];
}

function whyAll(project: Project, changed: Changed): string | undefined {
  const ruling = rulingConfigs(project.config).flatMap(({ file, gates }) =>
    [file, gates.signers?.file].flatMap((each) => each?.path ?? []),
  );
  const path =
    changed.paths.find(
      (each) => isConfig(each) || isCopied(each) || basename(each) === ".gitattributes",
    ) ??
    // The index says nothing of a `--config` that it does not hold.
    ruling.find((each) => changed.touches(each) || !project.tree.kind(each)) ??
    registriesOf(project)
      .flatMap((registry) => [registry, join(registry, ARCHIVE)])
      .find((each) => changed.covers(each)) ??
    project.registries.find((each) => mayBeNew(each, project, changed));
  return path && `${labelOf(project.tree, path)} may have changed`;
}

/** With a registry's first template, its other folders count too, and no template may mount it. */
function mayBeNew(registry: string, { tree, folders }: Project, changed: Changed): boolean {
  const isOld = ({ path }: TemplateFolder) => !changed.touches(path);
  const vouches = (folder: TemplateFolder) =>
    folder.registry === registry && isOld(folder) && looksLikeOurs(tree, folder.path, registry);
  return changed.touches(registry) && folders.some(isOld) && !folders.some(vouches);
}

function affectedIds(
  project: Project,
  changed: Changed,
  isWanted?: (folder: TemplateFolder) => boolean,
): Set<string> {
  const { tree, folders } = project;
  const ids = new Set(project.registries.flatMap((registry) => idsUnder(registry, changed.paths)));
  // A mount is judged by where its source leads, and only a source that names a link leads elsewhere.
  const links = [...new Set(changed.opaque.map((path) => basename(path)))].map(wordsOf);
  const heirs = new Map<TemplateFolder, string>();
  for (const folder of folders) {
    const text = changed.touches(folder.path) || isWanted?.(folder) ? "" : plainText(tree, folder);
    if (!text || links.some((words) => mentions(text, words))) ids.add(folder.id);
    else if (text.includes("extends")) heirs.set(folder, text);
  }
  return withHeirs(tree, ids, heirs);
}

/** The templates that some paths lie in, or did. */
function idsUnder(registry: string, paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    if (!isWithin(folded(path), folded(registry))) return [];
    const [first, second] = path.split(sep).slice(registry.split(sep).length);
    return (first === ARCHIVE ? second : first) ?? [];
  });
}

/**
 * The text of a template that reads no file outside its folder, its parents and the config. It is
 * empty for any other: a dev container's files may name any file of the repository.
 */
function plainText(tree: Tree, { path }: TemplateFolder): string {
  try {
    const names = tree.list(path).map(({ name }) => name);
    const name = TEMPLATE_FILES.find((each) => names.includes(each));
    const text = name ? folded(readText(tree, join(path, name)).file.text) : "";
    const hasDevcontainer =
      text.includes("devcontainerjson") || names.some((each) => /devcontainer/i.test(each));
    // Without such a key it is broken, and its text says nothing of what it rests on.
    const isTemplate = /trustenvelope|extends/.test(text);
    return isTemplate && !hasDevcontainer && !ESCAPE.test(text) ? text : "";
  } catch {
    return "";
  }
}

/** Parsing is the slow part, so a template is parsed only once its text mentions one of the ids. */
function withHeirs(tree: Tree, ids: Set<string>, unparsed: Map<TemplateFolder, string>) {
  const children = new Map<string | undefined, string[]>();
  // A set's iterator also visits what is added while it runs.
  for (const id of ids) {
    const words = wordsOf(id);
    for (const [folder, text] of unparsed) {
      // With many ids, parsing all costs less than searching for each.
      if (ids.size < 100 && !mentions(text, words)) continue;
      unparsed.delete(folder);
      const parent = readTemplate(tree, folder).fields.get("extends").value;
      if (!children.has(parent)) children.set(parent, []);
      children.get(parent)?.push(folder.id);
    }
    for (const child of children.get(id) ?? []) ids.add(child);
  }
  return ids;
}

/** The parts of a name that no way of quoting it changes. */
const wordsOf = (name: string) => folded(name).match(/[\w.-]+/g) ?? [];

const mentions = (text: string, words: readonly string[]) =>
  words.every((word) => text.includes(word));
