import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../finding/error.js";
import type { Options } from "../options.js";
import { ConnectionLost } from "../runtimes/driver.js";
import type { Opened } from "../sandbox/open.js";
import type { Checkout } from "../source/checkout.js";
import { checkBranchName, keepBranch } from "./branch.js";
import { type Captured, captureWorkspace } from "./capture.js";
import { tryGit, userGit } from "./git.js";
import type { Journal } from "./journal.js";
import { mergeBranch } from "./merge.js";
import type { Flag } from "./runs/flags.js";
import type { Details } from "./runs/record.js";
import { screenCommits, screenPatch } from "./runs/screen.js";
import type { RunStore } from "./runs/store.js";
import type { RunIdentity, Unfinished } from "./runs/unfinished.js";
import type { Workspace } from "./send.js";
import { storeIn, tidyWorkspace } from "./store.js";

/** A run whose command has ended, or whose sandpact has. */
interface Ended extends RunIdentity {
  readonly sandbox: Pick<Opened, "execPlain" | "stopAll" | "deadline">;
  readonly workspace: Workspace;
  /** None outside a repository, where there is nothing to save. */
  readonly store?: RunStore;
  readonly folder: string;
  readonly unfinished?: Unfinished;
  /** It holds the values to search for and to mask. */
  readonly journal: Journal;
  readonly options: Options;
  readonly signal?: AbortSignal;
  /** Asked afresh, since a step that fails changes it. */
  readonly exitCode: () => number;
  /** More for the record. Each is called after the capture, while the sandbox is still there. */
  readonly gatherers?: readonly (() => Promise<Details>)[];
  /** Called once the record is written, and nothing more is needed of the sandbox. */
  readonly release?: () => Promise<void>;
}

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [200, 3000];
/** How long to go on trying a lost connection for a user who has asked to stop. */
const PATIENCE_MS = 30_000;

/**
 * The one way in which a sandbox's work becomes a saved run. Each step is tried whatever became of
 * the last, and what failed is in the journal. `isWhole` means that the sandbox holds nothing more.
 */
export async function saveRun(run: Ended) {
  const { id, template, runtime, sandbox, workspace, store, folder, journal } = run;
  const { note, attempt, notes, errors } = journal;
  const persist = persistence(run);
  await attempt(() => store?.resume(id));
  if (workspace.checkout)
    await persist(sandbox.stopAll).catch((error) =>
      attempt(() => note(`its processes could not be stopped: ${messageOf(error)}`)),
    );
  const captured = await attempt(() =>
    persist(() => captureWorkspace(sandbox.execPlain, workspace, folder)),
  );
  await attempt(() => journal.add(captured));
  const kept = captured && (await attempt(() => persist(() => keepCommits(run, captured))));
  await attempt(() => journal.add(kept));
  const { flagged = [], secretsAt } =
    (await attempt(() => captured && screen(run, captured, kept))) ?? {};
  const patch = captured?.patch ?? null;
  const changed = captured?.changed.map(journal.secrets.mask) ?? [];

  const details: Details = {};
  for (const gather of run.gatherers ?? [])
    Object.assign(details, await attempt(() => persist(gather)));

  const result = { id, template, runtime, base: workspace.base, patch, flagged };
  let written = "";
  const record = async (branch?: string) => {
    const unsaved = captured ? undefined : true;
    const all = {
      ...result,
      ...details,
      branch,
      exitCode: run.exitCode(),
      unsaved,
      secretsAt,
      notes: [...notes, ...errors],
    };
    if (JSON.stringify(all) === written) return true;
    store?.save(all);
    written = JSON.stringify(all);
    return true;
  };
  // The record comes first, so that a kill from here on loses nothing.
  const isWhole =
    (await attempt(() => record(kept?.branch))) === true &&
    [captured, kept].every((step) => step?.errors.length === 0);
  if (isWhole) run.unfinished?.markSaved();
  await attempt(() => run.release?.());

  const merged = (await attempt(() => kept && mergeCommits(run, kept, flagged))) ?? false;
  const branch = merged && run.branch === undefined ? undefined : kept?.branch;
  if (folder) await attempt(() => tidyWorkspace(folder));
  const isRecorded = (await attempt(() => record(branch))) ?? false;
  return { ...result, branch, changed, merged, details, isWhole, isRecorded };
}

/** Flags what a person must see before the change is merged. */
async function screen(run: Ended, { patch, tree }: Captured, kept?: Kept) {
  const {
    workspace: { base, checkout },
    folder,
    journal,
    options,
  } = run;
  const change = { store: storeIn(folder), base, result: tree ?? "", top: checkout?.top, patch };
  const { flagged, secretsAt, notes } = await screenPatch(change, journal.secrets, options);
  await journal.attempt(() => journal.note(...notes));
  const tip = kept?.commit;
  if (!tip || !checkout) return { flagged, secretsAt };
  const inCommits = await journal.attempt(() =>
    screenCommits(userGit(checkout.top), { base, tip }, journal.secrets, flagged),
  );
  return { flagged: flagged.concat(inCommits ?? []), secretsAt };
}

/** Tries a step again while its connection is lost, until the sandbox's deadline. */
function persistence({ sandbox, signal, journal }: Ended) {
  let end = sandbox.deadline;
  let hasTold = false;
  return async function persist<T>(step: () => Promise<T>, pause = FIRST_PAUSE_MS): Promise<T> {
    try {
      return await step();
    } catch (error) {
      if (signal?.aborted) end = Math.min(end, Date.now() + PATIENCE_MS);
      if (!(error instanceof ConnectionLost) || Date.now() >= end) throw error;
      const again = `${messageOf(error)}; trying again until the sandbox's deadline`;
      if (!hasTold) await journal.attempt(() => journal.note(again));
      hasTold = true;
      await delay(Math.min(pause, end - Date.now()));
      return persist(step, Math.min(pause * 2, LONGEST_PAUSE_MS));
    }
  };
}

interface Kept {
  readonly branch?: string;
  readonly commit: string | null;
  readonly notes: string[];
  readonly errors: string[];
}

/** Makes the branch that `--branch` or `--merge` asks for. */
async function keepCommits(run: Ended, { tree }: Captured): Promise<Kept> {
  const { sandbox, workspace, folder } = run;
  if (!workspace.checkout || (run.branch === undefined && !run.merge))
    return { commit: null, notes: [], errors: [] };
  const branch = await freeName(workspace.checkout, run);
  const kept = await keepBranch(sandbox.execPlain, workspace, { folder, tree }, branch);
  if (kept.commit) return { ...kept, branch };
  return { ...kept, notes: [...kept.notes, "nothing changed, so there is no branch"] };
}

/** The commits are in no patch, so a name that was taken during the run must not cost them. */
async function freeName(checkout: Checkout, run: Ended): Promise<string> {
  const [name, spare] = branchNamesOf(run);
  try {
    await checkBranchName(checkout, name);
    return name;
  } catch (error) {
    if (run.branch !== undefined) run.journal.add({ errors: [messageOf(error)] });
    return spare;
  }
}

export const branchNamesOf = ({ id, branch }: RunIdentity) =>
  [branch ?? `sandpact/${id}`, `sandpact-${id}`] as const;

async function mergeCommits(run: Ended, { branch, commit }: Kept, flagged: readonly Flag[]) {
  const { workspace, store, folder, journal } = run;
  if (!run.merge || !branch || !commit || !store || !workspace.checkout) return false;
  const failed = run.exitCode() !== 0 || run.signal?.aborted;
  const bar = failed ? "the run failed" : flagged.length > 0 && "the change is flagged";
  const outcome = bar
    ? { merged: false, reason: bar }
    : await store.inTurn(() => mergeBranch(workspace, folder, branch));
  if (!outcome.merged)
    journal.note(`not merged: ${outcome.reason}; after a review, run \`git merge ${branch}\``);
  else if (run.branch === undefined)
    await tryGit(userGit(workspace.checkout.top), [
      "update-ref",
      "-d",
      `refs/heads/${branch}`,
      commit,
    ]);
  return outcome.merged;
}
