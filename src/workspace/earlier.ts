import type { RunRecord } from "../generated/types.js";
import type { Checkout } from "../source/checkout.js";
import type { WorkspaceOptions } from "../work.js";
import { createRunStore } from "./runs/store.js";
import type { Workspace } from "./send.js";
import type { Exec } from "./transport.js";

/** The saved run that a new one continues. */
export interface Earlier {
  readonly record: RunRecord;
  readonly folder: string;
}

export async function readEarlier(checkout: Checkout | undefined, options: WorkspaceOptions) {
  if (!checkout || options.continue === undefined) return undefined;
  const store = createRunStore(checkout.top);
  const record = store.get(options.continue);
  return { record, folder: store.folderOf(record.id) };
}

export async function resume(
  _exec: Exec,
  _workspace: Workspace,
  _folder: string,
  { record }: Earlier,
) {
  if (record.patch) throw new Error("this version cannot continue a run that has a patch");
}
