import { randomBytes } from "node:crypto";
import type { Machine } from "../runtimes/driver.js";

const NAME = "SANDPACT_MARKER";

/** Plants a random variable in our own environment. A sandbox that has it has inherited that environment. */
export function plantMarker({ env }: Machine): {
  machine: Machine;
  marker: { name: string; value: string };
} {
  process.env[NAME] ??= randomBytes(16).toString("hex");
  const value = process.env[NAME];
  return { machine: { env: { ...env, [NAME]: value } }, marker: { name: NAME, value } };
}
