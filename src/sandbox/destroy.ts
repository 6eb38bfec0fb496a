import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../finding/error.js";
import type { Driver, Machine } from "../runtimes/driver.js";
import type { Labels } from "../runtimes/labels.js";

/** How long to wait before each look at what is left. */
const PAUSES_MS = [0, 0, 200, 1000, 3000];

/**
 * Destroys all that carries a run's label, until the provider lists nothing. Undefined means that
 * this is confirmed; otherwise it says what is left and why.
 */
export async function destroyRun(
  driver: Driver,
  labels: Labels,
  machine: Machine,
): Promise<string | undefined> {
  const { owner, run } = labels;
  let [left, cause] = [`the sandbox of run ${run}`, "it is still listed"];
  for (const pause of PAUSES_MS) {
    if (pause > 0) await delay(pause);
    try {
      const listed = await driver.list({ owner, run }, machine);
      if (listed.length === 0) return undefined;
      left = listed.map(({ id }) => id).join(", ");
      await Promise.all(listed.map((sandbox) => driver.destroy(sandbox, machine)));
    } catch (error) {
      cause = messageOf(error);
    }
  }
  return `${left} may still be running: ${cause}`;
}
