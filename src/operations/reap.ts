import { messageOf } from "../finding/error.js";
import { maskSecrets } from "../finding/secrets.js";
import type { Leftover, ReapReport } from "../generated/types.js";
import type { Driver, Machine } from "../runtimes/driver.js";
import { destroyRun } from "../sandbox/destroy.js";
import { isAbandoned, ownerId } from "../sandbox/ownership.js";
import { type PlaceOptions, placesOf, type RuntimePlaces } from "../sandbox/places.js";

export interface ReapOptions extends PlaceOptions {
  readonly remove: boolean;
}

/** Finds this user's sandboxes whose sandpact process is gone, and removes them on request. */
export async function reap(options: ReapOptions): Promise<ReapReport> {
  const report: ReapReport = { formatVersion: 1, leftovers: [], skipped: [] };
  for (const each of await placesOf(options)) {
    const { leftovers, skipped } = await reapRuntime(each, options);
    report.leftovers.push(...leftovers);
    report.skipped.push(...skipped);
  }
  return report;
}

async function reapRuntime({ runtime, driver, places }: RuntimePlaces, options: ReapOptions) {
  // Two places may be one, as two regions of an account are.
  const leftovers = new Map<string, Leftover>();
  const skipped = new Map<string, ReapReport["skipped"][number]>();
  const skip = (reason: string, failed: boolean) =>
    skipped.set(reason, { runtime, reason, failed });
  for (const { machine, lacks } of places) {
    if (lacks.length > 0) {
      skip(lacks.join("; "), options.runtimes.length > 0);
      continue;
    }
    try {
      for (const found of await leftoversOn(driver, machine, options.remove))
        leftovers.set(found.run, { runtime, ...found });
    } catch (error) {
      skip(maskSecrets(messageOf(error)), true);
    }
  }
  return { leftovers: leftovers.values(), skipped: skipped.values() };
}

async function leftoversOn(
  driver: Driver,
  machine: Machine,
  remove: boolean,
): Promise<Omit<Leftover, "runtime">[]> {
  const owner = ownerId();
  const leftovers = [];
  for (const { id, labels } of await driver.list({ owner }, machine)) {
    // The owner is checked again, in case a provider ignores the filter.
    if (labels.owner !== owner || !isAbandoned(labels)) continue;
    const error = remove ? await destroyRun(driver, labels, machine) : undefined;
    leftovers.push({
      id,
      run: labels.run,
      template: labels.template,
      removed: remove && !error,
      error,
    });
  }
  return leftovers;
}
