import { setTimeout as delay } from "node:timers/promises";
import type { CreateRequest, Driver, Machine, Sandbox } from "../runtimes/driver.js";
import { destroyRun } from "./destroy.js";
import { launch } from "./launch.js";

/** A cloud may still be starting a sandbox whose create has failed here. */
const LATE_CREATE_MS = 2000;

export interface Lifecycle<T> {
  readonly outcome: PromiseSettledResult<T>;
  /** The provider's id, if the create returned one. */
  readonly id?: string;
  readonly readyMs?: number;
  readonly livedMs: number;
  /** What is left and why, unless it is confirmed that nothing is. */
  readonly leak?: string;
}

export interface Provider {
  readonly driver: Driver;
  readonly machine: Machine;
  readonly isCloud: boolean;
}

/** Creates a sandbox, lends it to `use`, and destroys it whatever happens. It never throws. */
export async function withSandbox<T>(
  { driver, machine, isCloud }: Provider,
  request: CreateRequest,
  use: (sandbox: Sandbox) => Promise<T>,
): Promise<Lifecycle<T>> {
  const startedAt = performance.now();
  const elapsed = () => Math.round(performance.now() - startedAt);
  const created: { sandbox?: Sandbox; readyMs?: number } = {};
  const createAndUse = async () => {
    created.sandbox = await launch(driver, request, machine);
    created.readyMs = elapsed();
    request.signal.throwIfAborted();
    return use(created.sandbox);
  };
  const [outcome] = await Promise.allSettled([createAndUse()]);

  const { sandbox, readyMs } = created;
  // If this fails, the sweep by label tries again, and it is the sweep that confirms.
  await Promise.allSettled([sandbox?.destroy()]);
  let leak = await destroyRun(driver, request.labels, machine);
  const livedMs = elapsed();
  if (!sandbox && isCloud && !leak) {
    await delay(LATE_CREATE_MS);
    leak = await destroyRun(driver, request.labels, machine);
  }
  if (leak && sandbox && !leak.includes(sandbox.id)) leak = `${sandbox.id}: ${leak}`;
  return { outcome, id: sandbox?.id, readyMs, livedMs, leak };
}
