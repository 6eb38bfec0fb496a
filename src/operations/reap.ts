import { resolve } from "node:path";
import { messageOf, SandpactError } from "../finding/error.js";
import { maskSecrets } from "../finding/secrets.js";
import type { Leftover, ReapReport } from "../generated/types.js";
import type { Driver, Listed, Machine } from "../runtimes/driver.js";
import { destroyRun } from "../sandbox/destroy.js";
import { type Abandoned, openAbandoned } from "../sandbox/launch.js";
import { isAbandoned, ownerId } from "../sandbox/ownership.js";
import { type PlaceOptions, placesOf, type RuntimePlaces } from "../sandbox/places.js";
import { recoverRun } from "../workspace/recover.js";
import { Unfinished } from "../workspace/runs/unfinished.js";

export interface ReapOptions extends PlaceOptions {
  readonly remove: boolean;
  /** Also removes a sandbox whose work could not be saved. */
  readonly force?: boolean;
}

/** What one killed sandpact left: a sandbox, an unfinished run, or both. */
interface Remains extends Pick<Leftover, "runtime" | "id" | "run" | "template"> {
  readonly sandbox?: { readonly listed: Listed; readonly machine: Machine };
}

const KEPT = "its work is not saved; `sandpact reap --yes --force` discards it";

/** Finds what this user's killed sandpacts left. On request it saves their work, and removes the rest. */
export async function reap(options: ReapOptions): Promise<ReapReport> {
  if (options.force && !options.remove) throw new SandpactError("usage", "--force needs --yes");
  const report: ReapReport = { formatVersion: 1, leftovers: [], skipped: [] };
  for (const places of await placesOf(options)) {
    const { found, skipped } = await search(places, options);
    report.skipped.push(...skipped);
    for (const { sandbox, ...names } of found) {
      const outcome = await settle(names.run, sandbox, places.driver, options).catch((error) => ({
        removed: false,
        error: maskSecrets(messageOf(error)),
      }));
      if (outcome) report.leftovers.push({ ...names, ...outcome });
    }
  }
  for (const each of options.remove ? Unfinished.all(options.machine) : [])
    if (each.isAbandoned && !each.read().begun) each.forget();
  return report;
}

async function search({ runtime, driver, places }: RuntimePlaces, options: ReapOptions) {
  // Two places may be one, as two regions of an account are.
  const found = new Map<string, Remains>();
  const skipped = new Map<string, ReapReport["skipped"][number]>();
  const skip = (reason: string, failed: boolean) =>
    skipped.set(reason, { runtime, reason, failed });
  // Before the sandboxes are listed, so that a run which ends meanwhile cannot seem to have lost its own.
  const runs = Unfinished.all(options.machine).filter((each) => each.isAbandoned);
  for (const { machine, lacks } of places) {
    if (lacks.length > 0) {
      skip(lacks.join("; "), options.runtimes.length > 0);
      continue;
    }
    try {
      for (const listed of await abandonedOn(driver, machine)) {
        const { run, template } = listed.labels;
        found.set(run, { runtime, id: listed.id, run, template, sandbox: { listed, machine } });
      }
    } catch (error) {
      skip(maskSecrets(messageOf(error)), true);
    }
  }
  for (const { begun } of skipped.size > 0 ? [] : runs.map((each) => each.read()))
    if (begun?.runtime === runtime && !found.has(begun.id))
      found.set(begun.id, { runtime, id: begun.id, run: begun.id, template: begun.template });
  return { found: found.values(), skipped: skipped.values() };
}

async function abandonedOn(driver: Driver, machine: Machine): Promise<Listed[]> {
  const owner = ownerId();
  const all = await driver.list({ owner }, machine);
  // The owner is checked again, in case a provider ignores the filter.
  return all.filter(({ labels }) => labels.owner === owner && isAbandoned(labels));
}

/** Undefined if another `reap` is at it. */
async function settle(
  run: string,
  sandbox: Remains["sandbox"],
  driver: Driver,
  options: ReapOptions,
) {
  const unfinished = Unfinished.all(options.machine).find(({ id }) => id === run);
  if (unfinished && !unfinished.isAbandoned) return undefined;
  if (options.remove)
    return unfinished?.claim() === false
      ? undefined
      : saveAndRemove(unfinished, sandbox, driver, options);
  const { begun, sent, isSaved } = unfinished?.read() ?? {};
  return { removed: false, repository: sent && !isSaved ? begun?.top : undefined };
}

async function saveAndRemove(
  unfinished: Unfinished | undefined,
  sandbox: Remains["sandbox"],
  driver: Driver,
  options: ReapOptions,
) {
  let opened: Abandoned | undefined;
  const open = async () => {
    if (!driver.attach)
      throw new SandpactError("provider", "this runtime cannot open an abandoned sandbox");
    opened = sandbox && (await openAbandoned(driver, sandbox.listed, sandbox.machine));
    return opened;
  };
  // Where no later try could do better, keeping the sandbox would only cost money.
  const isLastChance = Boolean(options.force) || !driver.attach;
  const cwd = resolve(options.cwd ?? ".");
  const work = unfinished && (await recoverRun(unfinished, { open, isLastChance, cwd }));
  if (work?.saved === false && !isLastChance) {
    await Promise.allSettled([opened?.stopAll()]);
    return { removed: false, error: KEPT, ...work };
  }

  // If this fails, the sweep by label tries again, and it is the sweep that confirms.
  await Promise.allSettled([opened?.destroy()]);
  const error = sandbox && (await destroyRun(driver, sandbox.listed.labels, sandbox.machine));
  if (!error) unfinished?.forget();
  return { removed: !error, error, ...work };
}
