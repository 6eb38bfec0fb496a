import type { ExecRequest, ExecResult } from "../../driver.js";
import type { Cli } from "./cli.js";
import { execThrough } from "./door.js";

export interface ExecTarget {
  readonly cli: Cli;
  readonly id: string;
  readonly user: string;
  readonly workdir: string;
  /** Podman leaves a file in its working directory when a command runs out of memory. */
  readonly folder: string;
  /** Not secret. */
  readonly env: Readonly<Record<string, string>>;
}

export function execIn(target: ExecTarget, request: ExecRequest): Promise<ExecResult> {
  const { cli, id, user, workdir, folder, env } = target;
  const execArgs = ["exec", "--interactive", `--user=${user}`, `--workdir=${workdir}`, id];
  const killAll = (timeoutMs: number) => cli.attempt(["kill", id], { timeoutMs });
  return execThrough({ cli, id, execArgs, folder, env, killAll }, request);
}
