import type { Machine } from "../runtimes/driver.js";

const NAME = "SANDPACT_MARKER";

/** For the command line, whose process is ours: it also shows a child that inherits `process.env` unasked. */
export function markThisProcess(): void {
  process.env[NAME] ??= crypto.randomUUID();
}

/** Adds a random variable to what drivers are given. A sandbox that has it has inherited that environment. */
export function withMarker({ env, roots }: Machine) {
  const value = process.env[NAME] || crypto.randomUUID();
  return { machine: { env: { ...env, [NAME]: value }, roots }, marker: { name: NAME, value } };
}
