import type { ChildProcess } from "node:child_process";
import { accessSync, constants as files } from "node:fs";
import { constants } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import type { Readable } from "node:stream";
import type { ExecRequest, ExecResult, Machine } from "../driver.js";

/** A longer delay would overflow Node's timer, which then fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Connects a spawned process to a request's streams and deadline, and waits until it has closed. */
export function supervise(
  child: ChildProcess,
  request: Omit<ExecRequest, "argv" | "env">,
  kill: () => void = () => child.kill("SIGKILL"),
): Promise<ExecResult> {
  const { stdin = "", onStdout, onStderr, timeoutMs, signal } = request;
  let timedOut = false;
  let isEnding = false;
  // A reader that has stalled must not keep a killed command from closing.
  const drain = () => {
    isEnding = true;
    child.stdout?.resume();
    child.stderr?.resume();
  };
  const stop = () => {
    drain();
    kill();
  };
  const timer = setTimeout(
    () => {
      timedOut = true;
      stop();
    },
    Math.min(timeoutMs, LONGEST_TIMER_MS),
  );
  signal?.addEventListener("abort", stop);
  if (signal?.aborted) stop();

  const forward = (stream: Readable | null, listener: ExecRequest["onStdout"]) =>
    stream?.on("data", (chunk) => {
      const pending = listener?.(chunk);
      if (isEnding || !(pending instanceof Promise)) return;
      stream.pause();
      void pending.then(() => stream.resume());
    });
  forward(child.stdout, onStdout);
  forward(child.stderr, onStderr);
  child.on("exit", drain);
  // A command is free to end without reading its input.
  child.stdin?.on("error", () => {});
  if (typeof stdin === "string") child.stdin?.end(stdin);
  else if (child.stdin) stdin.pipe(child.stdin);

  return new Promise<ExecResult>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (code, killedBy) => {
      resolve({ exitCode: code ?? 128 + constants.signals[killedBy ?? "SIGKILL"], timedOut });
    });
  }).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
  });
}

/** A program's absolute path. Relative PATH entries are skipped: the repository is not trusted. */
export function findProgram(name: string, { env }: Machine): string | undefined {
  const candidates = (env.PATH ?? "")
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => join(folder, name));
  return candidates.find((path) => {
    try {
      accessSync(path, files.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}
