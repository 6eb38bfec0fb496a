import { randomBytes } from "node:crypto";
import prelude from "../../guest/probe/prelude.sh?raw";
import type { Sandbox } from "../runtimes/driver.js";

/** What a guest script said. Each value is one line without control characters, and is untrusted. */
export interface Facts {
  /** The first value said for this key. */
  get(key: string): string | undefined;
  all(key: string): readonly string[];
}

export interface ScriptOptions {
  readonly env?: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
  readonly timeoutMs: number;
}

const MOST_OUTPUT_BYTES = 1024 * 1024;
/** The longest pipeline of any script, with the runtime's own processes and the relay. */
const PROCESSES_NEEDED = 16;

/** The likely cause of a script's failure, if the sandbox's process limit is too low for it. */
export function lackOfRoom(maxProcesses = Infinity): string | undefined {
  return maxProcesses < PROCESSES_NEEDED
    ? `the probes need up to ${PROCESSES_NEEDED} processes, and maxProcesses is ${maxProcesses}`
    : undefined;
}

/**
 * Runs POSIX sh in the sandbox. `say KEY VALUE` prints a fact on stdout; a key holds no space.
 * `$workload_path` is the PATH that a command gets, which may lack the script's own utilities.
 * Undefined unless the script ran to its end within the limits, since half an answer could hide
 * the very fact that breaks a promise.
 */
export async function runScript(
  sandbox: Pick<Sandbox, "exec">,
  script: string,
  { env, signal, timeoutMs }: ScriptOptions,
): Promise<Facts | undefined> {
  const nonce = randomBytes(12).toString("hex");
  const chunks: Uint8Array[] = [];
  let size = 0;
  const stop = new AbortController();
  const abort = () => stop.abort();
  signal.addEventListener("abort", abort);
  if (signal.aborted) abort();
  try {
    await sandbox.exec({
      argv: ["/bin/sh", "-s"],
      stdin: wrap(script, nonce),
      env,
      timeoutMs,
      signal: stop.signal,
      onStdout(chunk) {
        size += chunk.length;
        if (size > MOST_OUTPUT_BYTES) abort();
        else chunks.push(chunk);
      },
    });
  } finally {
    signal.removeEventListener("abort", abort);
  }
  return size > MOST_OUTPUT_BYTES ? undefined : parse(Buffer.concat(chunks).toString(), nonce);
}

/**
 * The shell reads all of a braced group before it runs any, so no program can read the nonce from
 * stdin. Its variable is unset first, in case the template's `env` has exported that name.
 */
function wrap(script: string, nonce: string): string {
  return `{\nunset sandpact_nonce; sandpact_nonce=${nonce}\n${prelude}${script}\nsay_end\n} </dev/null\n`;
}

function parse(output: string, nonce: string): Facts | undefined {
  const end = output.indexOf(`<${nonce}/>`);
  if (end < 0) return undefined;
  const values = new Map<string, string[]>();
  for (const record of output.slice(0, end).split(`<${nonce}>`).slice(1)) {
    const [space, close] = [record.indexOf(" "), record.indexOf(`</${nonce}>`)];
    if (space < 0 || close < space) return undefined;
    const key = record.slice(0, space);
    const said = values.get(key) ?? [];
    said.push(plain(record.slice(space + 1, close)));
    values.set(key, said);
  }
  return { get: (key) => values.get(key)?.[0], all: (key) => values.get(key) ?? [] };
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches a terminal's escape sequences
const ESCAPE_SEQUENCE = /\u001b\[[0-9;?]{0,32}[A-Za-z]/g;

function plain(text: string): string {
  return text
    .replace(ESCAPE_SEQUENCE, "")
    .replace(/[\t\n]/g, " ")
    .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "");
}
