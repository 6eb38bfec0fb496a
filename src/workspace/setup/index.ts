import { realpathSync } from "node:fs";
import { FailureWithOutput } from "../../finding/error.js";
import type { SetupStage } from "../../sandbox/open.js";
import { bytesOf, foldersOf, isAtOrBelow, noteOn, parentOf, rawOf } from "../names.js";
import { pathToCopy, type Workspace } from "../send.js";
import { type Exec, inGuest, until } from "../transport.js";
import { planCached, setUpCached } from "./cached.js";
import { runScript } from "./script.js";
import type { Send, Site } from "./site.js";
import { afterSetup } from "./written.js";

/** Runs a set-up, or restores its result. What it gives then completes the workspace. */
export type SetUp = (stage: SetupStage) => Promise<Send>;

/** Does what it can while the sandbox boots. */
export async function prepareSetup(site: Site): Promise<SetUp> {
  const { packed, resolved, signal, send } = site;
  const isCached = packed && resolved.setup?.cachePaths?.length;
  const plan = isCached ? await planCached(site, packed) : undefined;
  const setUp: SetUp = async (stage) => {
    const exec = until(signal, stage.execPlain);
    if (plan) {
      const place = await setUpCached(site, plan, stage, exec);
      return async (later) => hideFromGit(later, await place(later, await send(later)));
    }
    const sent = await send(exec);
    site.note("running set-up");
    await runScript(exec, stage, sent.guestTop);
    return async (later) =>
      packed ? hideFromGit(later, await afterSetup(later, sent, site.folder)) : sent;
  };
  return (stage) =>
    setUp(stage).catch((error) => {
      if (error instanceof FailureWithOutput) site.note(...noteOnUnseen(site));
      throw error;
    });
}

/** A run says this only once set-up is done, and it may be why set-up failed. */
function noteOnUnseen({ packed, copy }: Site): string[] {
  if (!packed) return [];
  const { top, prefix } = packed.checkout;
  const copied = copy.map((named) => rawOf(pathToCopy(realpathSync(top), prefix, named)));
  const isCopied = isAtOrBelow(copied);
  const unseen = copied.includes(".") ? [] : packed.uncommitted.filter((path) => !isCopied(path));
  return noteOn("uncommitted work is left out (--copy adds it)", unseen);
}

/** Set-up is free to have removed the repository. */
const EXCLUDE = 'cd "$1/.git/info" || exit 0; cat >>exclude';

/** Keeps set-up's new files out of the command's own commits. The patch does not depend on this. */
async function hideFromGit(exec: Exec, workspace: Workspace): Promise<Workspace> {
  const { baseFiles, copiedFiles, setup } = workspace;
  const added = (setup?.written ?? [])
    .map(({ path }) => path)
    .filter((path) => !baseFiles.has(path));
  const folders = foldersOf(added.length > 0 ? [...baseFiles.keys(), ...copiedFiles.keys()] : []);
  // git tries every pattern on every file, so a new folder gets one for all that it holds.
  const outermost = (path: string): string =>
    folders.has(parentOf(path)) ? path : outermost(parentOf(path));
  const patterns = [...new Set([...(setup?.cachePaths ?? []), ...added.map(outermost)])].map(
    (path) => `\n/${path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?")}`,
  );
  if (patterns.length === 0) return workspace;
  const script = { purpose: "tell git what set-up made", text: EXCLUDE };
  const input = bytesOf(`${patterns.join("")}\n`);
  await inGuest(exec, { ...script, args: [workspace.guestTop], input });
  return workspace;
}
