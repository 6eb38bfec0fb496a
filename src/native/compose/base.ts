import { basename, dirname, join } from "node:path";
import type { Node } from "../../document/node.js";
import { upToGitTop } from "../../source/ancestors.js";
import type { Tree } from "../../source/tree.js";
import { Files } from "../docker/files.js";
import { membersOf, valueAt } from "../docker/nodes.js";
import type { ReadContext } from "../sandbox.js";
import { Project } from "./project.js";
import {
  COMPOSE_NAME,
  DATA_NAME,
  DEFAULT_NAME,
  DEFINITIONS,
  isCompose,
  likelyText,
} from "./recognize.js";
import { needsOf } from "./started.js";

/** What tells whether one compose file is laid over another. */
interface Outline {
  readonly path: string;
  /** Its name without `.yaml`. */
  readonly stem: string;
  readonly services: ReadonlySet<string>;
  /** The services that it changes or needs, and has no image for. */
  readonly lacking: readonly string[];
  /** Its volumes, networks and the like, as `section/name`. */
  readonly definitions: ReadonlySet<string>;
}

const BASE_STEM = /(?:^|[._-])(?:base|common)$/i;
const OVERLAY_STEM = /(?:^|[._-])(?:overrides?|overlay)(?:$|[._-])/i;
/** As far as from `deploy/overlays/prod/` to the top. */
const MOST_FOLDERS = 4;

export const canStart = (service: Node): boolean =>
  ["image", "build", "provider"].some((key) => valueAt(service, key));

function outlineOf(path: string, project: Project): Outline {
  const services = new Set(project.services.map(({ name }) => name));
  const lacking = project.services.flatMap(({ name, node }) => [
    ...(canStart(node) ? [] : [name]),
    ...needsOf(node).filter((other) => other !== "container" && !services.has(other)),
  ]);
  const definitions = DEFINITIONS.flatMap((section) =>
    membersOf(project.section(section)).map(({ name }) => `${section}/${name}`),
  );
  const stem = basename(path).replace(DATA_NAME, "");
  return { path, stem, services, lacking, definitions: new Set(definitions) };
}

/** The file that `project`, read from `path` alone, is meant to be laid over, as people lay them out. */
export function baseOf(path: string, project: Project, context: ReadContext): string | undefined {
  const own = outlineOf(path, project);
  const isRoot = rankOf(own) < 2;
  const isPartial = own.lacking.length > 0 || own.services.size === 0;
  if (isRoot && !isPartial) return undefined;
  const [here, ...above] = [...upToGitTop(context.tree, dirname(path))].slice(0, MOST_FOLDERS);
  const around = above
    .flatMap((folder) => [folder, join(folder, "base")])
    .filter((folder) => folder !== here);
  const folders = [dirname(path), ...(isPartial || OVERLAY_STEM.test(path) ? around : [])];
  const parts = new Set(project.files.opened);
  for (const folder of folders.filter((each) => project.files.isInRepository(each))) {
    const fitting = outlinesIn(folder, context).filter(
      (other) =>
        !parts.has(other.path) &&
        // Beside it, a main file lies only over another, as compose.yaml does over compose.base.yaml.
        !(isRoot && folder === here && rankOf(other) !== 1) &&
        fits(own, other),
    );
    const closeness = (other: Outline) =>
      isVariant(own, other) ? -other.stem.length : rankOf(other);
    const [best] = fitting.sort((a, b) => closeness(a) - closeness(b));
    if (best) return best.path;
  }
  return undefined;
}

/** How surely a name says that others are laid over it. */
function rankOf({ path, stem }: Outline): 0 | 1 | 2 {
  if (DEFAULT_NAME.test(basename(path))) return 0;
  return BASE_STEM.test(stem) ? 1 : 2;
}

/** As `stack.prod.yml` is of `stack.yml`. */
const isVariant = (own: Outline, { stem }: Outline) =>
  own.stem.startsWith(stem) && /[._-]/.test(own.stem.charAt(stem.length));

function fits(own: Outline, other: Outline): boolean {
  const supplies = (from: Outline) => (name: string) =>
    from.services.has(name) && !from.lacking.includes(name);
  const isNamedSo = rankOf(other) < 2 || (isVariant(own, other) && other.lacking.length === 0);
  if (!isNamedSo && other.lacking.length > 0) return false;
  if (own.services.size === 0)
    return [...own.definitions].some(
      (name) => other.definitions.has(name) || (isNamedSo && name === "networks/default"),
    );
  if (!isNamedSo) return own.lacking.length > 0 && own.lacking.every(supplies(other));
  const shared = OVERLAY_STEM.test(own.stem) ? [...own.services] : own.lacking;
  return shared.some((name) => other.services.has(name)) || other.lacking.some(supplies(own));
}

const folders = new WeakMap<Tree, Map<string, Outline[]>>();

/** Those that could be a base. A folder is searched once, however many overlays it holds. */
function outlinesIn(folder: string, context: ReadContext): Outline[] {
  const known = folders.get(context.tree) ?? new Map<string, Outline[]>();
  const outlines = known.get(folder) ?? search(folder, context);
  folders.set(context.tree, known.set(folder, outlines));
  return outlines;
}

function search(folder: string, context: ReadContext): Outline[] {
  const { tree } = context;
  const { inputs } = new Files(context);
  return namesIn(folder, tree).flatMap((name) => {
    const path = join(folder, name);
    const text = DATA_NAME.test(name) ? likelyText(tree, path) : undefined;
    // A file that git ignores is one person's own.
    if (text === undefined || !inputs.admits(path)) return [];
    const project = new Project(new Files(context));
    const root = project.addLayer(path);
    if (root.kind !== "map" || !(COMPOSE_NAME.test(name) || isCompose(root, text, tree))) return [];
    const outline = outlineOf(path, project);
    const mayBeBase =
      rankOf(outline) < 2 || (outline.lacking.length === 0 && !OVERLAY_STEM.test(outline.stem));
    return mayBeBase && outline.services.size > 0 ? outline : [];
  });
}

function namesIn(folder: string, tree: Tree): string[] {
  try {
    return tree.list(folder).flatMap(({ name, kind }) => (kind === "file" ? name : []));
  } catch {
    // There is no such folder, or the search for files reports it.
    return [];
  }
}
