import { basename, dirname, join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import type { DiffReport, OtherChange } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import { type FoundFile, findNativeFiles, readNativeFiles } from "../../native/discover.js";
import { filesUnder } from "../../native/walk.js";
import type { Options } from "../../options.js";
import { type Confinement, refuseConfigAbove } from "../../project/confine.js";
import { locatorFor } from "../../project/select.js";
import { DEFAULT_REGISTRY, isConfig, TEMPLATE_FILES } from "../../registry/layout.js";
import type { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { commitTree, withSubmodules } from "../../source/commit.js";
import { differs } from "../../source/differs.js";
import type { GitTree } from "../../source/git-tree.js";
import { mergeBase } from "../../source/merge-base.js";
import { withPathsFrom } from "../../source/overlay.js";
import { Tracking } from "../../source/tracking.js";
import { isWithin, labelOf, type Tree } from "../../source/tree.js";
import { approvalCheck } from "./approval.js";
import { type Changes, reportOn } from "./changes.js";
import { compareTemplates, requireTemplates } from "./compare.js";
import { nativeChanges } from "./native.js";
import { refuseUnseen, submoduleChanges, unchangedLinksOut } from "./out-of-sight.js";
import { comparisonsOf, rootChanges } from "./roots.js";
import { Side } from "./side.js";
import { ownedFile } from "./template-file.js";

const isTemplateFile = (path: string) => TEMPLATE_FILES.includes(basename(path));

/** Compares the working tree with the commit at which it left `ref`. */
export async function diffAgainst(
  ref: string,
  options: Options & Confinement,
): Promise<DiffReport> {
  const head = locatorFor(options);
  const { cwd } = head.tree;
  const commit = mergeBase(cwd, ref);
  const whole = commitTree(cwd, commit);
  const confined = (tree: GitTree) => (options.confined ? tree.under(cwd) : tree);
  const [own, stored] = [confined(whole), confined(withSubmodules(whole))];
  const tracking = new Tracking(whole.listing.top);
  const scope = options.confined ? cwd : tracking.top;
  const onBase = <Result>(read: () => Promise<Result>) => saidOf(commit, read);
  refuseUnseen(whole, head.tree, tracking);

  const candidates = findNativeFiles(stored, [scope], { allTracked: true });
  stored.prefetch(candidates.map(({ path }) => path));
  const found = { olds: layoutOf(stored, scope, true), news: layoutOf(head.tree, scope, false) };
  const skipped = [
    ...tracking.nestedRepositories,
    ...(await unusableRoots(head, stored, [...found.olds, ...found.news])),
  ];
  const counts = (path: string) => !skipped.some((folder) => isWithin(path, folder));

  const after = await usableSide(head, found.news.filter(counts));
  const judges = await onBase(async () => {
    if (options.confined && options.config === undefined) refuseConfigAbove(whole);
    const isOwn = (path: string) => counts(path) && own.kind(path) !== undefined;
    return usableSide(head.over(own), found.olds.filter(isOwn));
  });
  // What git holds on neither side is the same on both.
  const untracked = judges.roots
    .flatMap(({ config }) => (config.file ? config.registries : []))
    .filter((path) => !stored.kind(path) && head.tree.kind(path) && !tracking.holdsAnyOf(path));
  const base = withPathsFrom(stored, head.tree, [
    ...untracked,
    ...unchangedLinksOut(stored, head.tree, tracking),
  ]);
  const before = await onBase(() => usableSide(head.over(base), found.olds.filter(counts)));
  const registries = [before, after].flatMap(({ roots }) => roots).flatMap((r) => r.registries);
  stored.prefetch([...registries, ...found.olds.filter(isTemplateFile).map(dirname)]);
  const outOfSight = [
    ...submoduleChanges(own, tracking, registries),
    ...untracked.map((path) => notCompared(labelOf(head.tree, path))),
  ];

  const sides = { before, after, judges };
  const comparisons = comparisonsOf(sides, (path) => tracking.resolved(path));
  const pairs = comparisons.flatMap((each) => each.pairs);
  const owned = new Set(pairs.map(({ after }) => ownedFile(after)?.file.path));
  const nativeIn = (tree: Tree, among = findNativeFiles(tree, [scope])) =>
    readNativeFiles(
      tree,
      among.filter(({ path }) => counts(path)),
    ).filter(({ file }) => !owned.has(file.path));
  const native = { olds: nativeIn(base, candidates), news: nativeIn(head.tree) };
  if (native.olds.length + native.news.length === 0) requireTemplates(pairs);

  const parts: Changes[][] = [[{ changed: [...rootChanges(sides), ...outOfSight] }]];
  const checkApproval = approvalCheck(tracking, base, head.tree);
  for (const comparison of comparisons)
    parts.push(await compareTemplates(comparison, checkApproval));
  const configOver = ({ file }: FoundFile) => judges.locator.configOver(file.path, scope);
  parts.push(await nativeChanges({ base, head: head.tree }, native, configOver));
  return reportOn(commit, parts.flat());
}

/** The paths that may be a root's config, a template or a link to one. */
function layoutOf(tree: Tree, folder: string, allTracked: boolean): string[] {
  const isWanted = (name: string) => isConfig(name) || isTemplateFile(name);
  return filesUnder(tree, folder, { isWanted, allTracked, findsLinks: true }).flatMap(
    ({ path, whyUnlisted }) => (whyUnlisted ? [] : path),
  );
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
  for (const path of new Set(found.filter(isConfig))) {
    const root = dirname(path);
    try {
      await Linter.for(new Project(head.tree, head.configFor(join(root, DEFAULT_REGISTRY))));
    } catch (error) {
      if (!(error instanceof SandpactError)) throw error;
      const hasTemplates = found.some((each) => isTemplateFile(each) && isWithin(each, root));
      if (isUnchanged(root, base, head.tree)) unusable.push(root);
      else if (!hasTemplates && !differs({ tree: base, path }, { tree: head.tree, path }))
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
  const what = "registry that git does not track";
  return { template: null, file, what, from: "unknown", to: "not compared" };
}

/** The file on disk may be sound, so a message about the base must say which one is meant. */
async function saidOf<Result>(commit: string, read: () => Promise<Result>): Promise<Result> {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof SandpactError)) throw error;
    const message = `in the base commit ${commit.slice(0, 12)}, ${error.message}`;
    throw new SandpactError("usage", message, error.findings);
  }
}
