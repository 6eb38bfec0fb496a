import { randomBytes } from "node:crypto";
import { PassThrough } from "node:stream";
import type { ExecRequest, ExecResult } from "../../driver.js";
import { failure, type Provider, retry } from "./failure.js";
import {
  endInputScript,
  inputScript,
  killScript,
  OUTPUT_PIECE_BYTES,
  pollScript,
  readPoll,
  removeScript,
  type Start,
  startScript,
} from "./polled-scripts.js";

const KILLED = 137;
/** How long a killed command may take to end. */
const GRACE_MS = 10_000;
/** Encoded, it fits with its script in one environment variable, of at most 128 KiB. */
const INPUT_PIECE_BYTES = 64 * 1024;

/** How long a provider should let one script run. */
export const SCRIPT_SECONDS = 20;

export interface Guest extends Omit<Start, "argv"> {
  readonly id: string;
  /** Runs `sh -s` and gives all that it printed. The script may hold secrets, so it is never an argument. */
  run(script: string): Promise<string>;
}

/**
 * Gives stdin, streaming, separate streams and a kill to a provider whose exec is one request and
 * one answer. The command runs detached with its streams in files, which short scripts fill and read.
 */
export async function polledExec(
  provider: Provider,
  guest: Guest,
  request: ExecRequest,
): Promise<ExecResult> {
  if (request.signal?.aborted) return { exitCode: KILLED, timedOut: false };
  const job = `/tmp/.sandpact-${randomBytes(8).toString("hex")}`;
  const action = `run a command in the sandbox ${guest.id}`;
  // A server may echo the script, in which a quote has another spelling.
  const secrets = Object.values(request.env ?? {}).flatMap((value) =>
    value.includes("'") ? value.split("'").filter((part) => part.length > 3) : [],
  );
  secrets.push(...Object.values(request.env ?? {}));
  const run = (...scripts: string[]) =>
    retry(provider, action, () => guest.run(`{\n${scripts.join("\n")}\n} </dev/null\n`), secrets);
  const input = inputOf(job, request.stdin);
  const start = { ...guest, argv: request.argv, env: { ...guest.env, ...request.env } };
  try {
    return await follow(job, startScript(job, start), input, request, run);
  } catch (error) {
    throw failure(provider, action, error, secrets);
  } finally {
    input.stop();
    // Whatever this leaves goes with the sandbox.
    await guest.run(`${killScript(job)}\n${removeScript(job)}\n`).catch(() => {});
  }
}

async function follow(
  job: string,
  start: string,
  input: ReturnType<typeof inputOf>,
  { timeoutMs, signal, onStdout, onStderr }: ExecRequest,
  run: (...scripts: string[]) => Promise<string>,
): Promise<ExecResult> {
  const deadline = performance.now() + timeoutMs;
  const seen = [0, 0];
  async function poll(scripts: string[], waits: boolean) {
    const text = await run(...scripts, pollScript(job, seen, waits));
    const answer = readPoll(text);
    if (!answer) throw new Error(text.trim() || "the guest gave no answer");
    answer.pieces.forEach((piece, index) => {
      seen[index] = (seen[index] ?? 0) + piece.length;
      if (piece.length > 0) [onStdout, onStderr][index]?.(piece);
    });
    return answer;
  }

  const pending = [start];
  do {
    const { scripts, hasMore } = await input.take();
    const { code, pieces } = await poll([...pending.splice(0), ...scripts], !hasMore);
    const isDrained = pieces.every(({ length }) => length < OUTPUT_PIECE_BYTES);
    if (code !== undefined && isDrained) return { exitCode: code, timedOut: false };
  } while (!signal?.aborted && performance.now() < deadline);

  const timedOut = !signal?.aborted;
  const giveUpAt = performance.now() + GRACE_MS;
  while ((await poll([killScript(job)], true)).code === undefined) {
    if (performance.now() > giveUpAt) throw new Error("it could not be killed");
  }
  return { exitCode: KILLED, timedOut };
}

/** `take` gives the scripts that pass on what has come since the last call. `stop` leaves the source open. */
function inputOf(job: string, stdin: ExecRequest["stdin"] = "") {
  const buffer = new PassThrough({ highWaterMark: INPUT_PIECE_BYTES });
  const fail = (error: Error) => buffer.destroy(error);
  buffer.on("error", () => {});
  if (typeof stdin === "string") buffer.end(stdin);
  else stdin.on("error", fail).pipe(buffer);
  let pieces = 0;
  return {
    async take() {
      await new Promise(setImmediate);
      if (buffer.errored) throw buffer.errored;
      const bytes: Buffer | null = buffer.read(Math.min(buffer.readableLength, INPUT_PIECE_BYTES));
      const scripts = bytes ? [inputScript(job, pieces++, bytes)] : [];
      const hasMore = buffer.readableLength + buffer.writableLength > 0;
      if (buffer.writableEnded && !hasMore) scripts.push(endInputScript(job, pieces));
      return { scripts, hasMore };
    },
    stop() {
      if (typeof stdin !== "string") stdin.off("error", fail).unpipe(buffer);
    },
  };
}
