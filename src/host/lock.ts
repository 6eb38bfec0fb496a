import { readlinkSync, rmSync, symlinkSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { codeOf, SandpactError } from "../finding/error.js";
import { isGone, orEmpty, thisProcess } from "./process.js";

const PAUSE_MS = 50;
const LONGEST_WAIT_MS = 120_000;

/** The lock is a link that names its holder, so it is made whole or not at all. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  for (let waited = 0; !take(path); waited += PAUSE_MS) {
    if (waited > LONGEST_WAIT_MS)
      throw new SandpactError(
        "usage",
        `another sandpact holds the lock ${path}; wait for it, or delete the lock if no sandpact is running`,
      );
    await delay(PAUSE_MS);
  }
  try {
    return await work();
  } finally {
    rmSync(path, { force: true });
  }
}

function take(path: string): boolean {
  try {
    symlinkSync(thisProcess(), path);
    return true;
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  const holder = () => orEmpty(() => readlinkSync(path));
  // Two waiters may find the same dead holder, and the second must not remove the first's new lock.
  const turn = `${path}.stale`;
  if (!isGone(holder()) || !take(turn)) return false;
  try {
    if (isGone(holder())) rmSync(path, { force: true });
  } finally {
    rmSync(turn, { force: true });
  }
  return false;
}
