import type { BootResult } from "../../generated/types.js";
import type { PlanOptions } from "../../options.js";
import type { Machine } from "../../runtimes/driver.js";

export interface BootOptions extends PlanOptions {
  /** Boots every active template of the root. */
  readonly all?: boolean;
  readonly concurrency?: number;
  /** The outside target that a sandbox must not reach. */
  readonly canary?: string;
  readonly machine: Machine;
  /** Stops the probes and starts no more boots. Sandboxes are still destroyed. */
  readonly signal: AbortSignal;
  readonly onResult?: (result: BootResult, done: number, total: number) => void;
}
