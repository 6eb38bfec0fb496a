import { setTimeout as sleep } from "node:timers/promises";
import type { CommandHandle, Sandbox as E2bSandbox } from "e2b";
import type { ExecRequest, ExecResult } from "../driver.js";
import type { Spec } from "../spec.js";
import { failure } from "../support/cloud/failure.js";
import type { Client } from "./client.js";
import { commandLine } from "./command-line.js";
import { feed } from "./stdin.js";

const KILLED = 137;
/** How long a killed command's last output may take. envd's own deadline is later by as much. */
const GRACE_MS = 5000;
/** A longer delay would overflow Node's timer, which then fires at once. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1 - GRACE_MS;
/** The SDK keeps all that a command prints in memory, and the guest is not trusted. */
const MOST_OUTPUT_MB = 128;

/** Why a command is killed. */
type Stop = "deadline" | "abort" | { readonly error: unknown };

export async function execIn(
  client: Client,
  sandbox: E2bSandbox,
  spec: Spec,
  request: ExecRequest,
): Promise<ExecResult> {
  const { argv, env, stdin, signal } = request;
  if (signal?.aborted) return { exitCode: KILLED, timedOut: false };
  const timeoutMs = Math.min(Math.ceil(request.timeoutMs), LONGEST_TIMEOUT_MS);
  let stop: (why: Stop) => void = () => {};
  const stopped = new Promise<Stop>((resolve) => {
    stop = resolve;
  });
  const onAbort = () => stop("abort");
  signal?.addEventListener("abort", onAbort);
  const timer = setTimeout(stop, timeoutMs, "deadline");
  // A command that is still starting cannot be killed. If it never does start, the wait is cut off.
  const starting = new AbortController();
  void stopped
    .then(() => sleep(GRACE_MS, undefined, { ref: false }))
    .then(() => command ?? starting.abort());
  let stopFeeding: (() => void) | undefined;
  let command: CommandHandle | undefined;
  try {
    command = await sandbox.commands.run(commandLine(argv, spec.env.PATH), {
      background: true,
      // Named even when it is not root, since an E2B template's default user may be.
      user: spec.root ? "root" : "user",
      envs: { ...env },
      stdin: Boolean(stdin),
      timeoutMs: timeoutMs + GRACE_MS,
      requestTimeoutMs: client.settings.requestTimeoutMs,
      signal: starting.signal,
      ...outputOf(request, stop),
    });
    if (stdin) stopFeeding = feed(client.sdk, command, stdin, (error) => stop({ error }));
    const ended = exitCodeOf(client, command);
    const first = await Promise.race([ended, stopped]);
    if (typeof first === "number") return { exitCode: first, timedOut: false };

    const killing = kill(command, ended);
    if (typeof first === "object") {
      await killing.catch(() => {});
      throw first.error;
    }
    await killing;
    return { exitCode: KILLED, timedOut: first === "deadline" };
  } catch (error) {
    const action = `run a command in the sandbox ${sandbox.sandboxId}`;
    const reason = starting.signal.aborted ? "it did not start in time" : error;
    throw failure(client, action, reason, Object.values(env ?? {}));
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", onAbort);
    stopFeeding?.();
    await command?.disconnect();
  }
}

/** The SDK gives only text, so a byte that is not UTF-8 has already become U+FFFD. */
function outputOf({ onStdout, onStderr }: ExecRequest, stop: (why: Stop) => void) {
  let room = MOST_OUTPUT_MB * 2 ** 20;
  const into = (listener: ExecRequest["onStdout"]) => (text: string) => {
    const chunk = Buffer.from(text);
    room -= chunk.length;
    try {
      if (room < 0) throw new Error(`it printed more than ${MOST_OUTPUT_MB} MiB`);
      listener?.(chunk);
    } catch (error) {
      // Thrown into the SDK, this would end the stream and leave the command running.
      stop({ error });
    }
  };
  return { onStdout: into(onStdout), onStderr: into(onStderr) };
}

async function exitCodeOf({ sdk }: Client, command: CommandHandle): Promise<number> {
  try {
    return (await command.wait()).exitCode;
  } catch (error) {
    if (!(error instanceof sdk.CommandExitError)) throw error;
    // envd's code for a process that a signal ended.
    return error.exitCode < 0 ? KILLED : error.exitCode;
  }
}

async function kill(command: CommandHandle, ended: Promise<number>): Promise<void> {
  await command.kill();
  // A daemon that left the process group may hold the output open for ever.
  const grace = setTimeout(() => command.disconnect(), GRACE_MS);
  await ended.catch(() => {});
  clearTimeout(grace);
}
