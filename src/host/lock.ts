import { readlinkSync, rmSync, symlinkSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { codeOf, SandpactError } from "../finding/error.js";
import { isAbandoned, thisProcess } from "../sandbox/ownership.js";

const PAUSE_MS = 50;
const LONGEST_WAIT_MS = 120_000;

/** The lock is a link that names its holder, so it is made whole or not at all. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  for (let waited = 0; !take(path); waited += PAUSE_MS) {
    if (waited > LONGEST_WAIT_MS)
      throw new SandpactError("usage", `another sandpact holds ${path}; remove it if none runs`);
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
  try {
    if (isAbandoned({ process: readlinkSync(path) })) rmSync(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  return false;
}
