import { SandpactError } from "../finding/error.js";
import { settings } from "../host/git.js";
import { allOrNothing } from "./all-or-nothing.js";
import { isAncestor } from "./branch.js";
import { currentBranch, resolveBase } from "./checkout.js";
import {
  filterKeys,
  type Git,
  IDENTITY,
  runGit,
  splitNul,
  tryGit,
  userGit,
  withoutFilters,
} from "./git.js";
import { bytesOf, noteOn } from "./names.js";
import type { Workspace } from "./send.js";
import { emptyTree } from "./store.js";

export type Merged =
  { readonly merged: true } | { readonly merged: false; readonly reason: string };

const FORWARD = [
  "merge",
  "-q",
  "--ff-only",
  "--no-squash",
  "--no-autostash",
  "--no-overwrite-ignore",
];

/**
 * Merges a branch into the one that the run started on, and leaves it in place. The merge is made
 * apart from the checkout, which then only moves forward, so a conflict leaves no trace there.
 */
export async function mergeBranch(
  { checkout, startedOn }: Workspace,
  folder: string,
  name: string,
): Promise<Merged> {
  if (!checkout) throw new SandpactError("usage", "a merge needs a git repository");
  const git = userGit(checkout.top);
  const kept = (reason: string) => ({ merged: false, reason }) as const;
  const current = await currentBranch(checkout);
  if (!current) return kept("HEAD is detached");
  if (current !== startedOn) return kept("another branch was checked out during the run");
  let tip = `refs/heads/${name}`;
  const head = await resolveBase(checkout);
  if (head && !(await isAncestor(git, head, tip))) {
    const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", head, tip];
    const { ok, stdout, stderr } = await tryGit(git, args);
    const [tree = "", ...conflicts] = splitNul(stdout);
    if (!ok) return kept(noteOn("there is a conflict", conflicts)[0] ?? `git says: ${stderr}`);
    const isKnown = (await tryGit(git, ["var", "GIT_COMMITTER_IDENT"])).ok;
    const identity = isKnown ? [] : [`user.name=${IDENTITY.name}`, `user.email=${IDENTITY.email}`];
    const commit = ["commit-tree", "-m", `Merge branch '${name}'`, "-p", head, "-p", tip, tree];
    tip = await runGit(git, [...settings(identity), ...commit]);
  }
  const trees = [head ?? (await emptyTree(git)), tip];
  const changed = await runGit(git, ["diff-tree", "-r", "-z", "--name-only", ...trees]);
  const filtered = await filteredAmong(git, changed);
  const [needsFilter] = noteOn("a git filter would have to run on this machine", filtered);
  if (needsFilter) return kept(needsFilter);
  const paths = splitNul(changed).map(bytesOf);
  const failure = await allOrNothing({ top: checkout.top, paths, scratch: folder }, async () => {
    const { ok, stderr } = await tryGit(await withoutFilters(git), [...FORWARD, tip]);
    return ok ? undefined : `git says: ${stderr.replace(/\s+/g, " ")}`;
  });
  return failure ? kept(failure) : { merged: true };
}

/** The changed paths that would be checked out wrongly without their filter. */
async function filteredAmong(git: Git, changed: string): Promise<string[]> {
  const keys = await filterKeys(git);
  if (keys.length === 0) return [];
  const input = bytesOf(changed);
  const answer = await runGit(git, ["check-attr", "-z", "--stdin", "filter"], { input });
  return [...answer.matchAll(/([^\0]*)\0filter\0([^\0]*)\0/g)].flatMap(([, path = "", name]) =>
    keys.some((key) => key.startsWith(`filter.${name}.`)) ? [path] : [],
  );
}
