import { basename, dirname, join, resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import type { OtherChange } from "../../generated/types.js";
import { tuneFor } from "../../host/optimiser.js";
import { Linter } from "../../lint/linter.js";
import { isNativeName } from "../../native/discover.js";
import { byPath, filesUnder } from "../../native/walk.js";
import type { DiffOptions } from "../../options.js";
import { type Confinement, refuseConfigAbove } from "../../project/confine.js";
import { locatorFor } from "../../project/select.js";
import {
  CONFIG_FILES,
  DEFAULT_REGISTRY,
  isConfig,
  isCopied,
  isTemplateFile,
} from "../../registry/layout.js";
import { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { restoredCopies } from "../../registry/shared/restored.js";
import { commitTree, withSubmodules } from "../../source/commit.js";
import { differs } from "../../source/differs.js";
import { DiskTree } from "../../source/disk.js";
import type { GitTree } from "../../source/git-tree.js";
import { withoutPaths, withPathsFrom } from "../../source/overlay.js";
import { remembered } from "../../source/remembered.js";
import { Tracking } from "../../source/tracking.js";
import { isWithin, labelOf, type Tree } from "../../source/tree.js";
import { refuseUnseen, submoduleChanges, unchangedLinksOut } from "./out-of-sight.js";
import { Side } from "./side.js";

const NO_JUDGE =
  "So no shared policy can judge this change. If the change is the repair, keep it to what `sandpact update` writes, see that `sandpact update --check` and `sandpact validate` pass, and have an owner merge it without this check.";

/** The roots of the working tree and of a commit. It throws if either could not be judged. */
export async function readSides(commit: string, options: DiffOptions & Confinement) {
  const onDisk = locatorFor(options);
  const head = onDisk.over(remembered(onDisk.tree));
  const { cwd } = head.tree;
  const whole = commitTree(cwd, commit);
  const tracking = new Tracking(whole.listing.top);
  const confined = (tree: GitTree) => (options.confined ? tree.under(cwd) : tree);
  const stored = confined(withSubmodules(whole, tracking.files));
  const scope = options.confined ? cwd : tracking.top;
  refuseUnseen(whole, head.tree, tracking);

  const [old, now] = [survey(stored, scope, true), survey(head.tree, scope, false)];
  const candidates = { olds: old.native, news: now.native };
  const found = { olds: old.layout, news: now.layout };
  tuneFor(candidates.olds.length);
  stored.prefetch(candidates.olds.map(({ path }) => path));
  stored.prefetch(found.olds.filter((path) => isConfig(path) && isCopied(path)).map(dirname));
  const unusable = await unusableRoots(new Locator(head.tree), stored, [
    ...found.olds,
    ...found.news,
  ]);
  const skipped = [...tracking.nestedRepositories, ...unusable];
  const counts = (path: string) => !skipped.some((folder) => isWithin(path, folder));
  const after = await usableSide(head, found.news.filter(counts));

  // What git holds on neither side is the same on both.
  const linked = withPathsFrom(stored, head.tree, [
    ...unchangedLinksOut(stored, head.tree, tracking),
    ...restoredCopies(stored, head.tree, found.olds.filter(isConfig).map(dirname)),
  ]);
  const config = options.config && configOnBase(resolve(cwd, options.config), linked, tracking);
  const sideOf = (tree: Tree, { withConfig = true } = {}) =>
    saidOf(commit, () => {
      if (options.confined && !config) refuseConfigAbove(whole);
      const locator = new Locator(tree, (withConfig && config) || undefined, new DiskTree(cwd));
      const paths = found.olds.filter((path) => counts(path) && tree.kind(path));
      return usableSide(locator.over(tree), paths);
    });
  // A submodule is no repository of its own to the judge, and its configs are none.
  const ruling = withoutPaths(
    linked,
    [
      ...[...stored.listing.files].flatMap(({ name, gitDir }) =>
        gitDir && (isConfig(name) || basename(name) === ".git") ? join(tracking.top, name) : [],
      ),
      ...found.olds.filter((path) => isConfig(path) && !counts(path)),
    ].filter((path) => path !== config),
  );
  const judges = await sideOf(ruling);
  const replaced = CONFIG_FILES.map((name) => join(judges.home.config.root, name));
  const asWritten = config
    ? await sideOf(withoutPaths(ruling, replaced), { withConfig: false })
    : undefined;

  const untracked = judges.roots
    .flatMap(({ config }) => (config.file ? config.registries : []))
    .filter((path) => !linked.kind(path) && head.tree.kind(path) && !tracking.holdsAnyOf(path));
  const before = await sideOf(withPathsFrom(linked, head.tree, untracked));
  const registries = [...before.roots, ...after.roots].flatMap((root) => root.registries);
  // With --changed, `comparisonsOf` fetches the few folders that it reads.
  if (!options.changed)
    stored.prefetch([...registries, ...found.olds.filter(isTemplateFile).map(dirname)]);
  const outOfSight = [
    ...submoduleChanges(confined(whole), tracking, registries),
    ...untracked.map((path) => notCompared(labelOf(head.tree, path))),
  ];
  return { sides: { before, after, judges, asWritten }, scope, tracking, candidates, outOfSight };
}

/** Where the base has the file of `--config`, however its path is spelt. Else it is read from the disk. */
function configOnBase(path: string, base: Tree, tracking: Tracking): string {
  const stored = [path, tracking.resolved(path)].find((each) => base.kind(each));
  if (stored || tracking.originOf(path) !== "submodule") return stored ?? path;
  const fix = "fetch the commit that the base pins there, or merge the submodule first";
  throw new SandpactError("usage", `--config is in a submodule, but not in the base's; ${fix}`);
}

/** What may be a native file, and what may be a root's config, a template or a link to one. */
function survey(tree: Tree, folder: string, allTracked: boolean) {
  const isLayout = (name: string) => isConfig(name) || isTemplateFile(name);
  const isWanted = (name: string) => isLayout(name) || isNativeName(name);
  const search = { isWanted, allTracked, findsLinks: true };
  const found = tree.kind(folder) ? filesUnder(tree, folder, search) : [];
  return {
    native: found.filter(({ isLinkToFolder }) => !isLinkToFolder).sort(byPath),
    layout: found.flatMap(({ path, whyUnlisted, isLinkToFolder }) =>
      isLinkToFolder || (!whyUnlisted && isLayout(path)) ? path : [],
    ),
  };
}

/** It throws if a config of the side could not judge a template. */
async function usableSide(locator: Locator, found: readonly string[]): Promise<Side> {
  const side = new Side(locator, found);
  for (const root of side.roots) await Linter.for(root);
  return side;
}

/**
 * A config that is not valid stops `diff`, unless the change leaves alone all that it rules: it may
 * be a test's sample, or another tool's file. These are the paths to pass over for that reason.
 */
async function unusableRoots(
  head: Locator,
  base: GitTree,
  found: readonly string[],
): Promise<string[]> {
  const unusable: string[] = [];
  for (const path of new Set(found.filter((each) => isConfig(each) && !isCopied(each)))) {
    const root = dirname(path);
    try {
      await Linter.for(new Project(head.tree, head.configFor(join(root, DEFAULT_REGISTRY))));
    } catch (error) {
      if (!(error instanceof SandpactError)) throw error;
      const rulesAny =
        error.code === "refused" ||
        found.some((each) => isTemplateFile(each) && isWithin(each, root));
      if (isUnchanged(root, base, head.tree)) unusable.push(root);
      else if (!rulesAny && !differs({ tree: base, path }, { tree: head.tree, path }))
        unusable.push(path);
    }
  }
  return unusable;
}

function isUnchanged(folder: string, base: GitTree, head: Tree): boolean {
  base.prefetch([folder]);
  return [base, head]
    .flatMap((tree) =>
      filesUnder(tree, folder, { isWanted: () => true, allTracked: tree === base }),
    )
    .every(({ path }) => !differs({ tree: base, path }, { tree: head, path }));
}

function notCompared(file: string): OtherChange {
  const what = "templates folder that git does not track";
  return { template: null, file, what, from: "unknown", to: "not compared" };
}

/** The file on disk may be sound, so a message about the base must say which one is meant. */
async function saidOf<Result>(commit: string, read: () => Promise<Result>): Promise<Result> {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof SandpactError)) throw error;
    const said =
      error.code === "refused" ? `${error.findings[0]?.message}. ${NO_JUDGE}` : error.message;
    const message = `in the base commit ${commit.slice(0, 12)}, ${said}`;
    throw new SandpactError("usage", message, error.findings);
  }
}
