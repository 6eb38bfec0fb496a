import { closeSync, openSync, writeFileSync } from "node:fs";
import { SandpactError } from "../finding/error.js";
import type { ExecRequest, ExecResult } from "../runtimes/driver.js";

export type Exec = (request: ExecRequest) => Promise<ExecResult>;

export interface Script {
  /** Completes "could not ...". */
  readonly purpose: string;
  readonly text: string;
  readonly args?: readonly string[];
}

const TIMEOUT_MS = 600_000;
/** The guest is not trusted to stop. */
const MOST_GIB = 8;
/** E2B's SDK holds all that one command prints. */
const PIECE_MIB = 4;

/** Runs a script in the guest. Without `onStdout`, it returns the start of what that prints. */
export async function inGuest(
  exec: Exec,
  { purpose, text, args = [] }: Script,
  { stdin, onStdout }: Pick<ExecRequest, "stdin" | "onStdout"> = {},
): Promise<Buffer> {
  const printed = { out: Buffer.alloc(0), err: Buffer.alloc(0) };
  const keep = (stream: keyof typeof printed) => (chunk: Uint8Array) => {
    if (printed[stream].length < 4096) printed[stream] = Buffer.concat([printed[stream], chunk]);
  };
  const stop = new AbortController();
  if (typeof stdin === "object") stdin.on("error", (error) => stop.abort(error));
  const { exitCode, timedOut } = await exec({
    argv: ["sh", "-c", text, "sandpact", ...args],
    stdin,
    onStdout(chunk) {
      try {
        if (!stop.signal.aborted) (onStdout ?? keep("out"))(chunk);
      } catch (error) {
        stop.abort(error);
      }
    },
    onStderr: keep("err"),
    timeoutMs: TIMEOUT_MS,
    signal: stop.signal,
  });
  stop.signal.throwIfAborted();
  if (exitCode === 0) return printed.out;
  const said = JSON.stringify(printed.err.toString().trim().slice(0, 500));
  const reason = timedOut ? "time ran out" : `the sandbox exited with ${exitCode} and said ${said}`;
  throw new SandpactError("provider", `could not ${purpose}: ${reason}`);
}

/** Saves what a script prints, byte for byte, also where the transport carries only text. */
export async function download(exec: Exec, script: Script, path: string): Promise<void> {
  const { purpose } = script;
  const carriesBytes = (await inGuest(exec, { purpose, text: "printf '\\377'" })).includes(0xff);
  const file = openSync(path, "w", 0o600);
  let size = 0;
  const save = (chunk: Uint8Array) => {
    size += chunk.length;
    if (size > MOST_GIB * 2 ** 30)
      throw new SandpactError("provider", `could not ${purpose}: it is over ${MOST_GIB} GiB`);
    writeFileSync(file, chunk);
  };
  try {
    if (carriesBytes) await inGuest(exec, script, { onStdout: save });
    else await downloadAsText(exec, script, save);
  } finally {
    closeSync(file);
  }
}

async function downloadAsText(exec: Exec, script: Script, save: (chunk: Buffer) => void) {
  const { purpose } = script;
  const text = `spool=$(mktemp) && (\n${script.text}\n) >"$spool" && wc -c <"$spool" && echo "$spool"`;
  const [size, spool = ""] = (await inGuest(exec, { ...script, text })).toString().split("\n");
  const piece = `dd if="$1" bs=${2 ** 20} skip="$2" count=${PIECE_MIB} | base64`;
  let received = 0;
  for (let mib = 0; received < Number(size) && received === mib * 2 ** 20; mib += PIECE_MIB) {
    let pending = "";
    const onStdout = (chunk: Uint8Array) => {
      pending += Buffer.from(chunk).toString().replace(/\s/g, "");
      const whole = pending.length - (pending.length % 4);
      const bytes = Buffer.from(pending.slice(0, whole), "base64");
      pending = pending.slice(whole);
      received += bytes.length;
      save(bytes);
    };
    await inGuest(exec, { purpose, text: piece, args: [spool, String(mib)] }, { onStdout });
  }
  await inGuest(exec, { purpose, text: 'rm -f "$1"', args: [spool] });
  if (received !== Number(size)) {
    const reason = `only ${received} bytes came out; the sandbox needs dd and base64`;
    throw new SandpactError("provider", `could not ${purpose}: ${reason}`);
  }
}
