import { existsSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, SandpactError } from "../finding/error.js";
import { maskSecrets } from "../finding/secrets.js";
import { listed } from "../finding/words.js";
import type { Leftover } from "../generated/types.js";
import { exitCodeOf } from "../host/child.js";
import type { Abandoned } from "../sandbox/launch.js";
import { findCheckout } from "../source/checkout.js";
import { withdrawBranch } from "./branch.js";
import { clearCapture } from "./capture.js";
import { Journal } from "./journal.js";
import { leftIn } from "./runs/account.js";
import { hasRecord } from "./runs/record.js";
import { createRunStore } from "./runs/store.js";
import type { Begun, Progress, Unfinished } from "./runs/unfinished.js";
import { branchNamesOf, saveRun } from "./save.js";
import { createStore, readTree, storeIn, tidyWorkspace } from "./store.js";

type Outcome = Pick<Leftover, "repository" | "saved" | "unsavedReason">;

interface Recovery {
  /** Undefined if the sandbox's files are not to be found. It throws if they cannot be opened. */
  readonly open: () => Promise<Abandoned | undefined>;
  /** Records the run as not saved if it cannot be saved, since its sandbox will go all the same. */
  readonly isLastChance: boolean;
  readonly cwd: string;
}

const KILLED = exitCodeOf("SIGKILL");
const KILLED_NOTE = "sandpact was killed during this run, so the command may not have finished";
/** The sandbox's own deadline may be long past. */
const PATIENCE_MS = 30_000;

/** Finishes a run whose sandpact was killed. It leaves the sandbox in place. */
export async function recoverRun(unfinished: Unfinished, recovery: Recovery): Promise<Outcome> {
  const { begun, sent, isSaved } = unfinished.read();
  if (!begun) return {};
  const top = repositoryOf(begun, recovery.cwd);
  const store = createRunStore(top);
  const folder = store.folderOf(begun.id);
  if (!sent) {
    if (!hasRecord(folder)) rmSync(folder, { recursive: true, force: true });
    return {};
  }
  try {
    const sandbox = isSaved ? undefined : await recovery.open();
    if (sandbox) await saveFrom(sandbox, unfinished, { ...begun, top }, sent);
    else if (!isSaved && !(hasRecord(folder) && !store.get(begun.id).unsaved)) {
      const where = "with the TMPDIR, engine and templates that the run had";
      throw new SandpactError("usage", `its sandbox's files were not found; try again ${where}`);
    }
    tidyWorkspace(folder);
    return { repository: top, saved: true };
  } catch (error) {
    const unsavedReason = maskSecrets(messageOf(error));
    if (recovery.isLastChance) recordLoss({ ...begun, top }, sent.base, unsavedReason);
    return { repository: top, saved: false, unsavedReason };
  }
}

function recordLoss({ id, template, runtime, top }: Begun, base: string | null, why: string): void {
  const store = createRunStore(top);
  const folder = store.folderOf(id);
  tidyWorkspace(folder);
  if (!existsSync(folder) || hasRecord(folder)) return;
  const lost = { patch: null, unsaved: true, notes: [KILLED_NOTE, why] };
  store.save({ ...leftIn(folder), id, template, runtime, base, exitCode: KILLED, ...lost });
}

/** A repository that has been moved still holds the run's folder, so it is known from inside. */
function repositoryOf({ id, top }: Begun, cwd: string): string {
  const holdsRun = (each: string) => existsSync(createRunStore(each).folderOf(id));
  const here = holdsRun(top) ? undefined : findCheckout(cwd)?.top;
  return here && holdsRun(here) ? here : top;
}

async function saveFrom(
  { execPlain, stopAll }: Abandoned,
  unfinished: Unfinished,
  { top, cwd, config, slots, ...identity }: Begun,
  sent: NonNullable<Progress["sent"]>,
): Promise<void> {
  const checkout = existsSync(top) ? findCheckout(top) : undefined;
  if (checkout?.top !== top) {
    const fix = "if it has moved, run this again inside it";
    throw new SandpactError("usage", `its repository is no longer there; ${fix}`);
  }
  const store = createRunStore(top);
  const folder = store.resume(identity.id);
  // A kill may have left any of it half written.
  tidyWorkspace(folder);
  clearCapture(folder);
  await createStore(folder, checkout, sent.base);
  const workspace = {
    ...{ ...sent, checkout, notes: [] },
    baseFiles: await readTree(storeIn(folder), sent.base),
    copiedFiles: new Map(sent.copiedFiles),
    stamps: sent.stamps && new Map(sent.stamps),
  };
  for (const name of branchNamesOf(identity)) await withdrawBranch(checkout, folder, name);
  const journal = new Journal();
  journal.note(KILLED_NOTE);
  if (slots.length > 0)
    journal.note(`the change was not searched for the value of ${listed(slots)}, and may hold it`);
  const { isWhole } = await saveRun({
    ...{ ...identity, workspace, store, folder, unfinished, journal },
    sandbox: { execPlain, stopAll, deadline: Date.now() + PATIENCE_MS },
    options: existsSync(cwd) ? { cwd, config: config && resolve(cwd, config) } : { cwd: top },
    exitCode: () => KILLED,
    gatherers: [async () => leftIn(folder)],
  });
  if (!isWhole) throw new SandpactError("provider", journal.errors.join("; "));
}
