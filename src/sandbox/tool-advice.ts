import type { Check } from "../generated/types.js";
import type { Prepared } from "../project/prepare.js";
import type { Machine } from "../runtimes/driver.js";

/** Adds to the check of a missing tool where this machine has it, and what the template needs. */
export function withToolAdvice(check: Check, _prepared: Prepared, _machine: Machine): Check {
  return check;
}
