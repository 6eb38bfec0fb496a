import { closeSync, openSync, writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import DOWNLOAD from "../../guest/download.sh?raw";
import { SandpactError } from "../finding/error.js";
import { ConnectionLost, type ExecRequest, type ExecResult } from "../runtimes/driver.js";

export type Exec = (request: ExecRequest) => Promise<ExecResult>;

export interface Guest {
  readonly exec: Exec;
  /** False where a command's output must be text. */
  readonly carriesBytes: boolean;
}

export interface Script {
  /** Completes "could not ...". */
  readonly purpose: string;
  readonly text: string;
  readonly args?: readonly string[];
  readonly input?: Buffer;
  /** Hears why its output is incomplete, if it exits 123 as xargs does. Otherwise that is thrown. */
  readonly onShortfall?: (reason: string) => void;
}

type Sink = (chunk: Uint8Array) => void;

const TIMEOUT_MS = 600_000;
/** The guest is not trusted to stop. */
export const MOST_GIB = 8;
const MOST_HELD_MIB = 256;
/** E2B's SDK holds all that one command prints. */
const SHORT_MIB = 4;
const TRAILER_BYTES = "exit 000".length;
const SHORTFALL = 123;

/** Stops each command when `signal` aborts, and then throws its reason. */
export function until(signal: AbortSignal, exec: Exec): Exec {
  return async (request) => {
    const both = AbortSignal.any([signal, ...(request.signal ? [request.signal] : [])]);
    const result = await exec({ ...request, signal: both });
    signal.throwIfAborted();
    return result;
  };
}

/** Whether the byte that a script printed last, `\377`, came through. */
export const endsInByte = (printed: Buffer) => printed.at(-1) === 0xff;

/** Runs a script in the guest. Without `onStdout`, it gives the start of what that prints. */
export async function inGuest(
  exec: Exec,
  { purpose, text, args = [], input }: Script,
  streams: Pick<ExecRequest, "stdin" | "onStdout" | "encodesFile"> = {},
): Promise<{ stdout: Buffer; stderr: Buffer }> {
  const { stdin = input && Readable.from([input]), onStdout, encodesFile } = streams;
  const printed = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };
  const keep = (stream: keyof typeof printed) => (chunk: Uint8Array) => {
    if (printed[stream].length < 4096) printed[stream] = Buffer.concat([printed[stream], chunk]);
  };
  const stop = new AbortController();
  if (typeof stdin === "object") stdin.on("error", (error) => stop.abort(error));
  const { exitCode, timedOut } = await exec({
    argv: ["sh", "-c", text, "sandpact", ...args],
    encodesFile,
    stdin,
    onStdout(chunk) {
      try {
        if (!stop.signal.aborted) (onStdout ?? keep("stdout"))(chunk);
      } catch (error) {
        stop.abort(error);
      }
    },
    onStderr: keep("stderr"),
    timeoutMs: TIMEOUT_MS,
    signal: stop.signal,
  });
  stop.signal.throwIfAborted();
  if (exitCode === 0) return printed;
  throw couldNot(purpose, timedOut ? "time ran out" : exitedWith(exitCode, printed.stderr));
}

const couldNot = (purpose: string, reason: string) =>
  new SandpactError("provider", `could not ${purpose}: ${reason}`);

const exitedWith = (code: number, stderr: Buffer) =>
  `the sandbox exited with ${code} and said ${JSON.stringify(stderr.toString().trim().slice(0, 500))}`;

/** All that a script prints, with one character for each byte. */
export async function downloadText(guest: Guest, script: Script): Promise<string> {
  const chunks: Uint8Array[] = [];
  await download(guest, script, MOST_HELD_MIB, (chunk) => chunks.push(chunk));
  return Buffer.concat(chunks).toString("latin1");
}

/** Saves all that a script prints, at a path or in an open file. */
export async function downloadFile(
  guest: Guest,
  script: Script,
  to: string | number,
  mostMib = MOST_GIB * 2 ** 10,
) {
  const file = typeof to === "number" ? to : openSync(to, "w", 0o600);
  try {
    await download(guest, script, mostMib, (chunk) => writeFileSync(file, chunk));
  } finally {
    if (file !== to) closeSync(file);
  }
}

async function download(guest: Guest, script: Script, mostMib: number, sink: Sink) {
  const { purpose, onShortfall } = script;
  let size = 0;
  let trailer = Buffer.alloc(0);
  const onStdout: Sink = (chunk) => {
    size += chunk.length;
    if (size > mostMib * 2 ** 20) throw couldNot(purpose, `it is over ${mostMib} MiB`);
    const bytes = Buffer.concat([trailer, chunk]);
    trailer = bytes.subarray(-TRAILER_BYTES);
    sink(bytes.subarray(0, -TRAILER_BYTES));
  };
  const { stderr } = guest.carriesBytes
    ? await inGuest(guest.exec, carried(script, "bytes"), { onStdout })
    : await downloadAsText(guest.exec, script, onStdout);
  const code = Number(/^exit (\d+)$/.exec(trailer.toString())?.[1]);
  if (Number.isNaN(code)) throw new ConnectionLost(`could not ${purpose}: only a part came out`);
  if (code === 0) return;
  const failure = couldNot(purpose, exitedWith(code, stderr));
  if (code !== SHORTFALL || !onShortfall) throw failure;
  onShortfall(failure.message);
}

const carried = (script: Script, ...mode: string[]): Script => ({
  ...script,
  text: DOWNLOAD,
  args: [...mode, script.text, ...(script.args ?? [])],
});

/** Only long output has to wait on the guest's disk, from where a driver can fetch it whole. */
async function downloadAsText(exec: Exec, script: Script, sink: Sink) {
  const { purpose } = script;
  const start: Uint8Array[] = [];
  let room = SHORT_MIB * 2 ** 20;
  const first = await inGuest(exec, carried(script, "text", String(SHORT_MIB)), {
    onStdout: decoding((bytes) => {
      room -= bytes.length;
      if (room < 0) throw couldNot(purpose, "a piece is too large");
      start.push(bytes);
    }),
  });
  if (room > 0) {
    sink(Buffer.concat(start));
    return first;
  }
  const spooled = await inGuest(exec, carried(script, "spool"));
  const file = spooled.stdout.toString().trim();
  const args = [file];
  const streams = { onStdout: decoding(sink), encodesFile: file };
  await inGuest(exec, { purpose, text: 'base64 <"$1"', args }, streams);
  await inGuest(exec, { purpose, text: 'rm -f "$1"', args });
  return spooled;
}

/** Takes base64, however it is cut and wrapped. */
function decoding(sink: Sink): Sink {
  let rest = "";
  return (chunk) => {
    const text = rest + Buffer.from(chunk).toString("latin1").replaceAll("\n", "");
    const whole = text.length - (text.length % 4);
    rest = text.slice(whole);
    sink(Buffer.from(text.slice(0, whole), "base64"));
  };
}
