import { Readable } from "node:stream";
import { SandpactError } from "../finding/error.js";
import type { ExecRequest, ExecResult } from "../runtimes/driver.js";
import type { Streams } from "../work.js";

export function requireCommand(argv: readonly string[]): void {
  if (!Array.isArray(argv) || !argv[0])
    throw new SandpactError("usage", "there is no command: give a program and its arguments");
  if (argv.some((word) => typeof word !== "string" || word.includes("\0")))
    throw new SandpactError("usage", "each argument must be text with no NUL character");
}

/** A caller's stream or listener that fails stops the command, and is thrown from here. */
export async function execStreaming(
  exec: (request: ExecRequest) => Promise<ExecResult>,
  request: Pick<ExecRequest, "argv" | "timeoutMs" | "signal">,
  streams: Streams,
): Promise<ExecResult> {
  const failed = new AbortController();
  const fail = (error: unknown) => failed.abort(error);
  const guarded = (listener: Streams["onStdout"]) => (chunk: Uint8Array) => {
    try {
      const pending = listener?.(chunk);
      return pending instanceof Promise ? pending.catch(fail) : undefined;
    } catch (error) {
      return fail(error);
    }
  };
  const stdin = readable(streams.stdin).on("error", fail);
  try {
    const result = await exec({
      ...request,
      stdin,
      onStdout: guarded(streams.onStdout),
      onStderr: guarded(streams.onStderr),
      signal: AbortSignal.any([failed.signal, ...(request.signal ? [request.signal] : [])]),
    });
    failed.signal.throwIfAborted();
    return result;
  } finally {
    // Input that never ends, such as a terminal, must not keep the process alive.
    stdin.unpipe().pause();
  }
}

function readable(source: Streams["stdin"] = ""): Readable {
  if (source instanceof Readable) return source;
  const isWhole = typeof source === "string" || source instanceof Uint8Array;
  return Readable.from(isWhole ? [Buffer.from(source)] : source, { objectMode: false });
}
