import type { Spec } from "./spec.js";

export const DUMMY_PREFIX = "sandpact-dummy-";

/** What the slots hold during a boot. */
export function dummySlots({ secretSlots }: Spec): Record<string, string> {
  return Object.fromEntries(secretSlots.map((name) => [name, DUMMY_PREFIX + name]));
}

const BROKERED_DUMMY_PREFIX = "sandpact-brokered-dummy-";

/** What is brokered while a sandbox is probed. */
export function dummyBrokered({ brokered }: Spec): Record<string, string> {
  return Object.fromEntries(brokered.map(({ name }) => [name, BROKERED_DUMMY_PREFIX + name]));
}
