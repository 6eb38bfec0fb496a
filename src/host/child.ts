import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants as files } from "node:fs";
import { constants } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";

/** A longer delay would overflow Node's timer, which then fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** How long to read on after a command's end, when a background process holds its output open. */
const LINGER_MS = 200;

export interface Watch {
  readonly stdin?: string | Readable;
  /** If it gives a promise, the output waits for that where it can. It must not reject. */
  readonly onStdout?: (chunk: Uint8Array) => unknown;
  readonly onStderr?: (chunk: Uint8Array) => unknown;
  /** The command is killed when this passes, or when `signal` aborts. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

export interface Ending {
  /** 128+n after signal n, so never 0 for a command that was killed. */
  readonly exitCode: number;
  readonly timedOut: boolean;
}

interface Running extends Pick<ChildProcess, "stdin" | "stdout" | "stderr"> {
  kill(): void;
  readonly exited: Promise<number | NodeJS.Signals>;
}

/** `complete`, for a program on this machine. It waits until the program's output has closed. */
export function runChild(
  child: ChildProcess,
  watch: Watch,
  kill: () => void = () => child.kill("SIGKILL"),
): Promise<Ending> {
  const { stdin, stdout, stderr } = child;
  const exited = once(child, "close").then(([code, signal]) => code ?? signal);
  return complete({ stdin, stdout, stderr, kill, exited }, watch);
}

/** Feeds and reads a command, here or in a sandbox, until its end, its deadline or its signal. */
export async function complete(command: Running, watch: Watch): Promise<Ending> {
  const { stdin = "", timeoutMs, signal } = watch;
  const outputs = [
    ...(command.stdout ? [forward(command.stdout, watch.onStdout)] : []),
    ...(command.stderr ? [forward(command.stderr, watch.onStderr)] : []),
  ];
  // A command is free to end without reading its input.
  command.stdin?.on("error", () => {});
  if (typeof stdin === "string") command.stdin?.end(stdin);
  else if (command.stdin) stdin.pipe(command.stdin);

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
  if (signal?.aborted) abort();

  try {
    const exit = await command.exited;
    return {
      exitCode: exitCodeOf(stoppedBy ? "SIGKILL" : exit),
      timedOut: stoppedBy === "deadline",
    };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    if (typeof stdin !== "string" && command.stdin) stdin.unpipe(command.stdin);
    await Promise.all(outputs.map((output) => output.finish()));
  }
}

export const exitCodeOf = (exit: number | NodeJS.Signals) =>
  typeof exit === "number" ? exit : 128 + constants.signals[exit];

function forward(stream: Readable, listener: Watch["onStdout"]) {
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

/** A program's absolute path. Relative PATH entries are skipped: the repository is not trusted. */
export function findProgram(
  name: string,
  { env }: { env: Readonly<NodeJS.ProcessEnv> },
): string | undefined {
  // A copy of Windows's environment keeps its own spelling of the name.
  const [folders = "", file] =
    process.platform === "win32" ? [env.PATH ?? env.Path, `${name}.exe`] : [env.PATH, name];
  const candidates = folders
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => join(folder, file));
  return candidates.find((path) => {
    try {
      accessSync(path, files.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}
