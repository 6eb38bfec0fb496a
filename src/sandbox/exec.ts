import { complete, exitCodeOf } from "../host/child.js";
import type { ExecRequest, ExecResult, Instance } from "../runtimes/driver.js";

/** Every command of every runtime goes through here. One that is already called off never starts. */
export async function exec(
  instance: Pick<Instance, "spawn">,
  { argv, env, cwd, encodesFile, terminal, ...watch }: ExecRequest,
): Promise<ExecResult> {
  if (watch.signal?.aborted) return { exitCode: exitCodeOf("SIGKILL"), timedOut: false };
  if (!terminal) return complete(instance.spawn({ argv, env, cwd, encodesFile }), watch);
  const { execOnTerminal } = await import("./terminal.js");
  return execOnTerminal(instance, { argv, env, cwd }, terminal, watch);
}
