import { setTimeout as delay } from "node:timers/promises";
import { SandpactError } from "../finding/error.js";
import type { RuntimeName } from "../generated/types.js";
import type { Driver, Machine } from "../runtimes/driver.js";
import { RUNTIMES } from "../runtimes/index.js";
import { withMarker } from "./marker.js";

export interface Provider {
  readonly driver: Driver;
  readonly machine: Machine;
  readonly isCloud: boolean;
}

/** The providers of one command: each is loaded and diagnosed once, and its creates are paced. */
export class Providers {
  readonly #loaded = new Map<string, Promise<Provider>>();
  readonly #nextCreateAt = new Map<RuntimeName, number>();
  readonly machine: Machine;
  /** It is in the environment that each driver is given, and must reach no sandbox. */
  readonly marker: { readonly name: string; readonly value: string };

  constructor(machine: Machine) {
    ({ machine: this.machine, marker: this.marker } = withMarker(machine));
  }

  /** The provider, once it may be asked for another sandbox. Throws if it does not work here. */
  async awaitTurn(
    runtime: RuntimeName,
    options: Machine["options"],
    signal: AbortSignal,
  ): Promise<Provider> {
    const key = JSON.stringify([runtime, options]);
    const loading = this.#loaded.get(key) ?? this.#load(runtime, { ...this.machine, options });
    this.#loaded.set(key, loading);
    const provider = await loading;
    const turn = Math.max(Date.now(), this.#nextCreateAt.get(runtime) ?? 0);
    this.#nextCreateAt.set(runtime, turn + (provider.driver.createIntervalMs ?? 0));
    if (turn > Date.now()) await delay(turn - Date.now(), undefined, { signal });
    signal.throwIfAborted();
    return provider;
  }

  async #load(runtime: RuntimeName, machine: Machine): Promise<Provider> {
    const { isCloud = false, driver: load } = RUNTIMES[runtime];
    const driver = await load();
    const { lacks } = await driver.diagnose(machine);
    if (lacks.length > 0)
      throw new SandpactError("provider", `${runtime} does not work here: ${lacks.join("; ")}`);
    return { driver, isCloud, machine };
  }
}
