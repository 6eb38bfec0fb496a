import { SandpactError } from "../finding/error.js";
import type { RunRecord } from "../generated/types.js";
import type { Checkout } from "../source/checkout.js";
import type { WorkspaceOptions } from "../work.js";
import { resolveBase } from "./checkout.js";
import { tryGit, userGit } from "./git.js";
import { noteOn, rawOf } from "./names.js";
import { createRunStore } from "./runs/store.js";

/** The saved run that a new one continues. */
export interface Earlier {
  readonly record: RunRecord;
  readonly folder: string;
}

export async function readEarlier(
  checkout: Checkout | undefined,
  options: WorkspaceOptions,
): Promise<Earlier | undefined> {
  if (!checkout || options.continue === undefined) return undefined;
  if (options.base !== undefined)
    throw new SandpactError("usage", "--continue keeps that run's base, so leave out --base");
  const store = createRunStore(checkout.top);
  const record = store.get(options.continue);
  const obstacle = await obstacleTo(record, checkout);
  if (obstacle)
    throw new SandpactError("usage", `run ${record.id} cannot be continued: ${obstacle}`);
  return { record, folder: store.folderOf(record.id) };
}

/** An unchanged copy is in no patch, so it does not come along. */
export function notesOnCopies({ record }: Earlier, copy: readonly string[] = []): string[] {
  const lacking = (record.copied ?? []).filter((path) => !copy.includes(path));
  return noteOn(`run ${record.id} had these by --copy, and this run does not`, lacking.map(rawOf));
}

async function obstacleTo({ id, base, unsaved, secretsAt = [] }: RunRecord, checkout: Checkout) {
  if (unsaved) return `its work was not saved; see \`sandpact review show ${id}\``;
  // The new sandbox may have no grant to read it, and its patch would then not be flagged.
  if (secretsAt.length > 0)
    return "its patch holds a secret; apply it, remove the secret, and start a new run with --copy";
  if (base === null)
    return (await resolveBase(checkout)) && "it started from no commit; start a new run";
  const { ok } = await tryGit(userGit(checkout.top), ["cat-file", "-e", `${base}^{commit}`]);
  return !ok && `its base ${base} is no longer in this repository; fetch that commit`;
}
