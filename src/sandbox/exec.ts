import { constants } from "node:os";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import type { ExecRequest, ExecResult, Instance } from "../runtimes/driver.js";
import { LONGEST_TIMER_MS } from "../runtimes/support/child.js";

/** How long to read on after a command's end, when a background process holds its output open. */
const LINGER_MS = 200;

/** Runs a command to its end, its deadline or its signal. */
export async function exec(
  instance: Pick<Instance, "spawn">,
  request: ExecRequest,
): Promise<ExecResult> {
  const { argv, env, cwd, stdin = "", timeoutMs, signal } = request;
  if (signal?.aborted) return { exitCode: codeOf("SIGKILL"), timedOut: false };
  const command = instance.spawn({ argv, env, cwd });
  const outputs = [
    forward(command.stdout, request.onStdout),
    forward(command.stderr, request.onStderr),
  ];
  // A command is free to end without reading its input.
  command.stdin.on("error", () => {});
  if (typeof stdin === "string") command.stdin.end(stdin);
  else stdin.pipe(command.stdin);

  let stoppedBy: "deadline" | "signal" | undefined;
  const stop = (cause: typeof stoppedBy) => {
    if (stoppedBy) return;
    stoppedBy = cause;
    // A reader that has stalled must not keep a killed command from ending.
    for (const output of outputs) output.hurry();
    command.kill();
  };
  const abort = () => stop("signal");
  const timer = setTimeout(stop, Math.min(timeoutMs, LONGEST_TIMER_MS), "deadline");
  signal?.addEventListener("abort", abort);

  try {
    const exit = await command.exited;
    return { exitCode: codeOf(stoppedBy ? "SIGKILL" : exit), timedOut: stoppedBy === "deadline" };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    if (typeof stdin !== "string") stdin.unpipe(command.stdin);
    await Promise.all(outputs.map((output) => output.finish()));
  }
}

const codeOf = (exit: number | NodeJS.Signals) =>
  typeof exit === "number" ? exit : 128 + constants.signals[exit];

function forward(stream: Readable, listener: ExecRequest["onStdout"]) {
  let isHurried = false;
  const ended = finished(stream, { writable: false }).catch(() => {});
  const pass = (chunk: Uint8Array) => {
    const pending = listener?.(chunk);
    if (isHurried || !(pending instanceof Promise)) return;
    stream.pause();
    void pending.then(() => stream.resume());
  };
  const hurry = () => {
    isHurried = true;
    stream.resume();
  };
  stream.on("data", pass);
  return {
    hurry,
    async finish() {
      hurry();
      await new Promise<void>((resolve) => {
        // On a busy machine the timer can be due before the pipe has been read at all.
        const timer = setTimeout(() => setImmediate(resolve), LINGER_MS);
        void ended.then(() => resolve(clearTimeout(timer)));
      });
      // It flows on unheard, so that a background process neither blocks nor gets SIGPIPE.
      stream.off("data", pass).resume();
    },
  };
}
