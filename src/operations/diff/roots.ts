import type { Affected } from "../../project/affected.js";
import { defaultConfig } from "../../registry/config.js";
import { hasTemplateFile, isCopied, templateFolderAt } from "../../registry/layout.js";
import { Project } from "../../registry/project.js";
import type { Changes } from "./changes.js";
import { type Comparison, withGatesOf } from "./compare.js";
import { type Pair, pairUp } from "./pairs.js";
import { rulingChanges } from "./ruling-changes.js";
import type { Side } from "./side.js";

export interface Sides {
  readonly before: Side;
  readonly after: Side;
  /** The base without its submodules, whose configs no owner of this repository has seen. */
  readonly judges: Side;
  /** The other roots as their own configs have them, which `--config` does not lift. */
  readonly asWritten?: Side;
}

/** Every template of either side, under the base's config for its place. */
export function comparisonsOf(
  { before, after, judges, asWritten }: Sides,
  resolved = (path: string) => path,
  affected?: Affected,
): Comparison[] {
  const registries = [...new Set([...before.registries, ...after.registries])];
  const outside = new Set([...before.strays(registries), ...after.strays(registries)]);
  // One that a registry links to is compared there.
  for (const { path } of outside.size > 0 ? after.roots.flatMap(({ folders }) => folders) : [])
    outside.delete(resolved(path));
  const strays = [...outside];
  const listedIn = (side: Side, other: Side) =>
    registries.flatMap((registry) =>
      side.projectOf(registry, other).folders.filter((folder) => folder.registry === registry),
    );
  const straysIn = ({ tree }: Side) =>
    strays.filter((path) => hasTemplateFile(tree, path)).map(templateFolderAt);
  const projects = new Set(registries.map((registry) => after.projectOf(registry, before)));
  const ids = affected && union([...projects].map((project) => affected.idsIn(project)));
  const earlier = listedIn(before, after).filter(({ id }) => ids?.has(id) ?? true);
  const later = affected?.among(listedIn(after, before), ids) ?? listedIn(after, before);

  const read = [...earlier, ...straysIn(before)];
  if (affected) before.tree.prefetch?.(read.map(({ path }) => path));
  const olds = read.map((folder) => before.projectOf(folder.registry, after).load(folder));
  const oldAt = new Map(olds.map((template) => [template.folder.path, template]));
  const gated = new Map<string, Project>();
  const news = [...later, ...straysIn(after)].map((folder) => {
    const { registry } = folder;
    const project =
      gated.get(registry) ??
      withGatesOf(judges.configOf(registry), after.projectOf(registry, before));
    gated.set(registry, project);
    return project.load(folder, oldAt.get(folder.path));
  });

  const byRegistry = new Map<string, Pair[]>(registries.map((registry) => [registry, []]));
  for (const pair of pairUp(olds, news)) {
    const [from, to = from] = [pair.before?.folder.registry, pair.after?.folder.registry];
    if (to === undefined) continue;
    const [left, judge] = [judges.configOf(from ?? to), judges.configOf(to)];
    const otherJudges = [left, asWritten?.configOf(to)].flatMap((config) =>
      config?.file && config !== judge ? config : [],
    );
    if (!byRegistry.has(to)) byRegistry.set(to, []);
    byRegistry.get(to)?.push({
      ...pair,
      wasUnlisted: from !== undefined && !before.rootListing(from) && !!after.rootListing(to),
      otherJudges,
      move: otherJudges.includes(left) ? { from: left, to: after.configOf(to) } : undefined,
    });
  }

  return Array.from(byRegistry, ([registry, pairs]) => {
    const own = after.projectOf(registry, before);
    const config = judges.configOf(registry);
    const judge = config.file ? config : defaultConfig(own.config.root);
    const isHome = own === after.home && !!before.rootListing(registry);
    return {
      head: new Project(after.tree, judge, own.registries),
      base: isHome ? undefined : new Project(before.tree, judge, own.registries),
      own,
      registries: registries.includes(registry) && !isCopied(registry) ? [registry] : [],
      pairs,
    };
  });
}

/** Undefined stands for all. */
function union(sets: readonly (Set<string> | undefined)[]): Set<string> | undefined {
  return sets.includes(undefined) ? undefined : new Set(sets.flatMap((set) => [...(set ?? [])]));
}

/** What changes in the config that rules each root. A new root starts from the config above it. */
export function rootChanges({ before, after }: Sides): Changes {
  const roots = new Set([...before.roots, ...after.roots].map(({ config }) => config.root));
  const at = (side: Side, root: string) => ({ tree: side.tree, config: side.configAt(root) });
  const parts = [...roots].map((root) => rulingChanges(at(before, root), at(after, root), root));
  return {
    widened: distinct(parts.flatMap(({ widened = [] }) => widened)),
    narrowed: distinct(parts.flatMap(({ narrowed = [] }) => narrowed)),
    changed: distinct(parts.flatMap(({ changed = [] }) => changed)),
  };
}

function distinct<Change>(changes: readonly Change[]): Change[] {
  return [...new Map(changes.map((change) => [JSON.stringify(change), change])).values()];
}
