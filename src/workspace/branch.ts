import { createReadStream } from "node:fs";
import { basename, join } from "node:path";
import { messageOf, SandpactError } from "../finding/error.js";
import { quote } from "../finding/words.js";
import { ConnectionLost } from "../runtimes/driver.js";
import type { Checkout } from "../source/checkout.js";
import { type Git, runGit, tryGit, userGit } from "./git.js";
import { type GuestTree, gitQuestion } from "./guest-tree.js";
import { noteOn, textOf } from "./names.js";
import type { Workspace } from "./send.js";
import { emptyTree, storeIn } from "./store.js";
import { downloadFile, downloadText, type Exec } from "./transport.js";

export interface KeptBranch {
  /** The branch's tip. Null when there was nothing to keep, and so no branch was made. */
  readonly commit: string | null;
  readonly notes: string[];
  readonly errors: string[];
}

const TAKE_CHECKED_PACK = ["index-pack", "--strict", "--stdin"];

/** Refuses a name that is invalid or taken, so that a run can fail before its command starts. */
export async function checkBranchName({ top }: Checkout, name: string): Promise<void> {
  const git = userGit(top);
  const ref = `refs/heads/${name}`;
  if (/^-|^HEAD$/.test(name) || !(await tryGit(git, ["check-ref-format", ref])).ok)
    throw new SandpactError("usage", `${quote(name)} is not a valid name for a branch`);
  const branches = await runGit(git, [
    "for-each-ref",
    "--format=%(refname:lstrip=2)",
    "refs/heads",
  ]);
  // A ref is a file, so `a` and `a/b` cannot both be.
  const taken = textOf(branches)
    .split("\n")
    .find((each) => `${each}/`.startsWith(`${name}/`) || name.startsWith(`${each}/`));
  if (taken === undefined) return;
  const clash = taken === name ? "" : `, which rules out ${quote(name)}`;
  throw new SandpactError("usage", `the branch ${quote(taken)} already exists${clash}`);
}

/** After a capture, makes a new branch of the command's commits, with the rest as one more. */
export async function keepBranch(
  exec: Exec,
  workspace: Workspace,
  { folder, tree }: { readonly folder: string; readonly tree: string | null },
  name: string,
): Promise<KeptBranch> {
  const { checkout, base } = workspace;
  if (!checkout) throw new SandpactError("usage", "a branch needs a git repository");
  await checkBranchName(checkout, name);
  const store = storeIn(folder);
  const { head, ...said } = await takeCommits({ ...workspace, exec }, store, base);
  const commit = await commitTheRest(store, head, tree ?? base ?? (await emptyTree(store)));
  if (!commit || commit === base) return { commit: null, ...said };
  if (head) said.notes = [...said.notes, ...(await undoneSubmodules(store, head, commit))];

  const into = join(store.cwd, "branch.pack");
  const input = base ? `${commit}\n^${base}\n` : `${commit}\n`;
  await runGit(store, ["pack-objects", "-q", "--revs", "--stdout"], { input, into });
  const git = userGit(checkout.top);
  await runGit(git, TAKE_CHECKED_PACK, { input: createReadStream(into) });
  // With an empty old value, git refuses a branch that another run has made meanwhile.
  const logged = ["--create-reflog", "-m", signatureOf(folder)];
  await runGit(git, ["update-ref", ...logged, `refs/heads/${name}`, commit, ""]);
  return { commit, ...said };
}

const signatureOf = (folder: string) => `sandpact run ${basename(folder)}`;

/** Removes a branch that this run made, and that nothing has moved since, so that it can be made again. */
export async function withdrawBranch(
  { top }: Checkout,
  folder: string,
  name: string,
): Promise<void> {
  const [git, ref] = [userGit(top), `refs/heads/${name}`];
  const { stdout } = await tryGit(git, [
    "log",
    "-g",
    "-1",
    "--no-show-signature",
    "--format=%H %gs",
    ref,
    "--",
  ]);
  const [, commit = "", signature] = /^(\w+) (.*)/.exec(stdout) ?? [];
  if (signature === signatureOf(folder)) await runGit(git, ["update-ref", "-d", ref, commit]);
}

async function takeCommits(guest: GuestTree, store: Git, base: string | null) {
  const taken = (head: string | null) => ({ head, notes: [], errors: [] });
  const asOne = "so the branch has its work as one commit";
  const squashed = (why: string) => ({
    ...taken(base),
    notes: [`the command's commits ${why}, ${asOne}`],
  });
  const pack = join(store.cwd, "commits.pack");
  let head: string;
  try {
    head = (await downloadText(guest, gitQuestion(guest, "head"))).trim();
    if (!/^[\da-f]{40,64}$/.test(head) || head === base) return taken(base);
    await downloadFile(
      guest,
      gitQuestion(guest, "commits", head, ...(base ? [`^${base}`] : [])),
      pack,
    );
  } catch (error) {
    if (error instanceof ConnectionLost) throw error;
    return { ...taken(base), errors: [`${messageOf(error)}, ${asOne}`] };
  }
  const isSound =
    (await tryGit(store, TAKE_CHECKED_PACK, { input: createReadStream(pack) })).ok &&
    (await tryGit(store, ["cat-file", "-t", head])).stdout === "commit\n";
  if (!isSound) return squashed("do not pass git's checks");
  if (base && !(await isAncestor(store, base, head))) return squashed("do not build on the base");
  return taken(head);
}

async function commitTheRest(
  store: Git,
  head: string | null,
  result: string,
): Promise<string | null> {
  const [committed, tree] = [head ?? (await emptyTree(store)), `${result}^{tree}`];
  if ((await tryGit(store, ["diff-tree", "--quiet", "-r", committed, tree])).ok) return head;
  const message = "Keep what the command left uncommitted";
  return runGit(store, ["commit-tree", "-m", message, ...(head ? ["-p", head] : []), tree]);
}

/** A capture sees only files, so it keeps each submodule at the commit that the base pins. */
async function undoneSubmodules(store: Git, head: string, tip: string): Promise<string[]> {
  const changes = await runGit(store, ["diff-tree", "-r", "-z", head, tip]);
  const paths = changes.matchAll(/:160000 160000 [^\0]+\0([^\0]+)/g);
  const what = "the branch's last commit undoes the command's change of a submodule";
  return noteOn(
    what,
    Array.from(paths, ([, path = ""]) => path),
  );
}

export async function isAncestor(git: Git, older: string, newer: string): Promise<boolean> {
  return (await tryGit(git, ["merge-base", "--is-ancestor", older, newer])).ok;
}
