import { messageOf } from "../finding/error.js";
import type { WorkspaceOptions } from "../work.js";
import { tryGit, userGit } from "./git.js";
import {
  type Checkout,
  checkBranchName,
  keepBranch,
  mergeBranch,
  type Workspace,
} from "./index.js";
import type { Journal } from "./journal.js";
import type { Flag } from "./runs/flags.js";
import { screenCommits } from "./runs/screen.js";
import type { RunStore } from "./runs/store.js";

interface Request extends Pick<WorkspaceOptions, "branch" | "merge"> {
  readonly id: string;
  readonly workspace: Workspace;
  readonly store?: RunStore;
  readonly folder: string;
  readonly failed: boolean;
  /** Gains the secrets that only the commits hold. */
  readonly flagged: Flag[];
  readonly journal: Journal;
}

/** Carries out `--branch` and `--merge`, and gives the branch if one is left. */
export async function keepCommits(request: Request): Promise<{ branch?: string; merged?: true }> {
  const { workspace, store, folder, merge, journal } = request;
  const { checkout } = workspace;
  if (!checkout || !store || (request.branch === undefined && !merge)) return {};
  const { note, attempt } = journal;
  const branch = await freeName(checkout, request);
  const { commit, notes } = await keepBranch(workspace, folder, branch);
  note(...notes);
  if (!commit) {
    note("nothing changed, so there is no branch");
    return {};
  }
  const commits = { base: workspace.base, tip: commit };
  const screen = () =>
    screenCommits(userGit(checkout.top), commits, journal.secrets, request.flagged);
  for (const flag of (await attempt(screen)) ?? []) request.flagged.push(flag);
  if (!merge) return { branch };

  const failed = request.failed || journal.errors.length > 0;
  const bar = failed ? "the run failed" : request.flagged.length > 0 && "the change is flagged";
  const outcome = bar
    ? { merged: false, reason: bar }
    : await attempt(() => store.inTurn(() => mergeBranch(workspace, folder, branch)));
  if (!outcome) return { branch };
  if (!outcome.merged) {
    note(`not merged: ${outcome.reason}; after a review, run \`git merge ${branch}\``);
    return { branch };
  }
  if (request.branch !== undefined) return { branch, merged: true };
  await tryGit(userGit(checkout.top), ["update-ref", "-d", `refs/heads/${branch}`, commit]);
  return { merged: true };
}

/** The commits are in no patch, so a name that was taken during the run must not cost them. */
async function freeName(checkout: Checkout, { id, branch, journal }: Request): Promise<string> {
  const name = branch ?? `sandpact/${id}`;
  try {
    await checkBranchName(checkout, name);
    return name;
  } catch (error) {
    if (branch !== undefined) journal.errors.push(messageOf(error));
    return `sandpact-${id}`;
  }
}
