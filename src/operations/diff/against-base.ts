import { SandpactError } from "../../finding/error.js";
import { isError } from "../../finding/finding.js";
import type { DiffReport } from "../../generated/types.js";
import { type FoundFile, readNativeFiles } from "../../native/discover.js";
import type { Candidate } from "../../native/walk.js";
import type { DiffOptions } from "../../options.js";
import { Affected } from "../../project/affected.js";
import type { Confinement } from "../../project/confine.js";
import { locatorFor } from "../../project/select.js";
import { changedOnDisk } from "../../source/changed.js";
import { mergeBase } from "../../source/merge-base.js";
import { isWithin, type Tree } from "../../source/tree.js";
import { approvalCheck } from "./approval.js";
import { type Changes, reportOn } from "./changes.js";
import { compareTemplates, requireTemplates } from "./compare.js";
import { nativeChanges } from "./native.js";
import { readSides } from "./read-sides.js";
import { comparisonsOf, rootChanges } from "./roots.js";
import { ownedFile } from "./template-file.js";
import { errorsOfUpdate } from "./updated-copy.js";

/** Compares the working tree with the commit at which it left `ref`. */
export async function diffAgainst(
  ref: string,
  options: DiffOptions & Confinement,
): Promise<DiffReport> {
  const { cwd } = locatorFor(options).tree;
  const commit = mergeBase(cwd, ref);
  try {
    return await compareWith(commit, options);
  } catch (error) {
    // A copy that does not match its lock is the change's fault, and leaves nothing to compare.
    if (!(error instanceof SandpactError) || error.code !== "refused") throw error;
    return reportOn(commit, [{ findings: error.findings }]);
  }
}

async function compareWith(
  commit: string,
  options: DiffOptions & Confinement,
): Promise<DiffReport> {
  const { sides, scope, tracking, candidates, outOfSight } = await readSides(commit, options);
  const [base, head] = [sides.before.tree, sides.after.tree];

  const affected = options.changed ? new Affected(changedOnDisk(head.cwd, commit)) : undefined;
  const comparisons = comparisonsOf(sides, (path) => tracking.resolved(path), affected);
  const checkApproval = approvalCheck(tracking, base, head);
  const ofTemplates: Changes[] = [];
  for (const comparison of comparisons)
    for (const part of await compareTemplates(comparison, checkApproval)) ofTemplates.push(part);
  for (const root of sides.after.roots) {
    const old = sides.before.roots.find(({ config }) => config.root === root.config.root);
    ofTemplates.push(await errorsOfUpdate(old, root, ofTemplates));
  }

  const pairs = comparisons.flatMap((each) => each.pairs);
  const failing = new Set(
    ofTemplates.flatMap(({ findings, templates = [] }) =>
      findings?.some(isError) ? templates : [],
    ),
  );
  const owned = new Set(
    pairs.map(({ after }) => after && ownedFile(after, failing.has(after.file.label))),
  );
  const nested = tracking.nestedRepositories;
  const nativeIn = (tree: Tree, among: readonly Candidate[]) =>
    readNativeFiles(
      tree,
      among.filter(({ path }) => !nested.some((folder) => isWithin(path, folder))),
    ).filter(({ file }) => !owned.has(file.path));
  const native = { olds: nativeIn(base, candidates.olds), news: nativeIn(head, candidates.news) };
  const sharesPolicy = [sides.before, sides.after].some(({ home }) => home.config.shared);
  const leftOut = affected?.leftOut;
  if (native.olds.length + native.news.length === 0 && !leftOut?.templates && !sharesPolicy)
    requireTemplates(pairs);
  const configOver = ({ file }: FoundFile) => sides.judges.locator.configOver(file.path, scope);
  const report = reportOn(commit, [
    rootChanges(sides),
    { changed: outOfSight },
    ...ofTemplates,
    ...(await nativeChanges({ base, head }, native, configOver)),
  ]);
  return leftOut ? { ...report, leftOut } : report;
}
