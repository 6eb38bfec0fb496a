import { appendFileSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import type { BootResult } from "../generated/types.js";
import type { Machine } from "../runtimes/driver.js";
import type { Subject } from "./proof/subject.js";

export function runLogPath({ env }: Machine): string {
  const state =
    env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME)
      ? env.XDG_STATE_HOME
      : join(env.HOME || homedir(), ".local/state");
  return join(state, "sandpact/runs.jsonl");
}

/** Not under ~/.cache, which many templates mount. No sandbox may write here. */
export const setupCachePath = (machine: Machine) =>
  join(dirname(runLogPath(machine)), "setup-cache");

export function logBoot(
  { findings: _, ...result }: BootResult,
  subject: Subject,
  machine: Machine,
): void {
  appendEntry(runLogPath(machine), "boot", { ...result, subject });
}

/** It has no field for a command's arguments, which may hold anything. */
export interface LoggedRun {
  readonly run: string;
  readonly template: string;
  readonly runtime: string;
  readonly exitCode: number;
  readonly destroyed: boolean;
}

export function logRun(run: LoggedRun, machine: Machine): void {
  appendEntry(runLogPath(machine), "run", run);
}

/** One line in one write, so that processes at the same time do not mix their lines. */
export function appendEntry(path: string, command: string | null, result: object): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const entry = { formatVersion: 1, command, time: new Date().toISOString(), ...result };
  appendFileSync(path, `${JSON.stringify(entry)}\n`, { mode: 0o600 });
}
