import { codeOf, messageOf, SandpactError } from "../finding/error.js";
import type { CacheReport } from "../generated/types.js";
import type { Machine } from "../runtimes/driver.js";
import { SetupCache } from "../workspace/setup/cache.js";

/** Lists what set-ups have cached for this user, in every repository, and may remove it. */
export async function cache(machine: Machine, cleared: boolean): Promise<CacheReport> {
  const store = new SetupCache(machine);
  const { folder, mostBytes: limitBytes } = store;
  try {
    const entries = await store.list();
    if (cleared) store.clear();
    return { formatVersion: 1, folder, limitBytes, cleared, entries };
  } catch (error) {
    if (!codeOf(error)) throw error;
    const verb = cleared ? "cleared" : "read";
    throw new SandpactError("usage", `the cache ${folder} cannot be ${verb}: ${messageOf(error)}`);
  }
}
