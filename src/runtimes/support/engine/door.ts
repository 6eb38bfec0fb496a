import { PassThrough } from "node:stream";
import { messageOf, SandpactError } from "../../../finding/error.js";
import { quote } from "../../../finding/words.js";
import type { ExecRequest, ExecResult } from "../../driver.js";
import { supervise } from "../child.js";
import { isShellName, withOddVariables } from "../odd-variables.js";
import type { Cli } from "./cli.js";

/** A way into a running container, through a command line program. */
export interface Door {
  readonly cli: Cli;
  readonly id: string;
  /** Put before a command, these run it inside with its input open. */
  readonly execArgs: readonly string[];
  /** Where the program runs. */
  readonly folder?: string;
  /** Not secret. */
  readonly env: Readonly<Record<string, string>>;
  /** For a command that is out of reach, such as one that left no room for another process. */
  readonly killAll: (timeoutMs: number) => Promise<unknown>;
}

const KILLED = 137;
const KILL_WITHIN_MS = 15_000;
const GREETING = /^sandpact (\d+)\n$/;

/**
 * Says its process id, which tells a command's failure from the engine's and names what to kill.
 * Then it reads its variables as one line of input: an argument would show them to everyone, and
 * the CLI's own environment would let one named DOCKER_HOST or LD_PRELOAD act on the host.
 */
const STARTER = `echo "sandpact $$"; sandpact_nl='
'; IFS= read -r sandpact_env || exit ${KILLED}; eval "$sandpact_env"; exec "$@"`;

export async function execThrough(door: Door, request: ExecRequest): Promise<ExecResult> {
  const { cli, id, folder } = door;
  const { exports, argv } = withVariables(door.env, request);
  const args = door.execArgs;
  const child = cli.spawn([...args, "/bin/sh", "-c", STARTER, "sh", ...argv], "pipe", folder);
  const input = new PassThrough();
  const early = { stdout: "", stderr: [] as Uint8Array[] };
  let pid: string | undefined;
  let killing: Promise<void> | undefined;
  let lastResort: NodeJS.Timeout | undefined;

  const begin = () => {
    for (const chunk of early.stderr) request.onStderr?.(chunk);
    if (killing !== undefined) return;
    input.write(`${exports}\n`);
    if (typeof request.stdin === "object") request.stdin.pipe(input);
    else input.end(request.stdin);
  };
  const onStdout = (chunk: Uint8Array) => {
    if (pid) return request.onStdout?.(chunk);
    early.stdout += Buffer.from(chunk).toString();
    pid = GREETING.exec(early.stdout)?.[1];
    if (pid) begin();
    return undefined;
  };
  const onStderr = (chunk: Uint8Array) =>
    pid ? request.onStderr?.(chunk) : early.stderr.push(chunk);
  const kill = () => {
    if (killing !== undefined) return;
    // Until it has its variables the command has not begun, and the end of its input stops it.
    if (!pid) input.end();
    killing = pid ? killGroup(door, pid) : Promise.resolve();
    lastResort = setTimeout(() => {
      // If this fails as well, the destroy that follows fails loudly.
      const cutOff = () => void child.kill("SIGKILL");
      killing = door.killAll(KILL_WITHIN_MS).then(cutOff, cutOff);
    }, KILL_WITHIN_MS);
  };

  try {
    const supervised = { ...request, stdin: input, onStdout, onStderr };
    const result = await supervise(child, supervised, kill).catch((error) => {
      throw cli.failure(args, `${id} is gone, or the CLI cannot start: ${messageOf(error)}`);
    });
    if (killing !== undefined) return { ...result, exitCode: KILLED };
    if (!pid) throw cli.failure(args, `${Buffer.concat(early.stderr)} ${early.stdout}`);
    return result;
  } finally {
    clearTimeout(lastResort);
    if (typeof request.stdin === "object") request.stdin.unpipe(input);
    await killing;
  }
}

function withVariables(plain: Door["env"], { env = {}, argv }: ExecRequest) {
  const all = Object.entries({ ...plain, ...env });
  for (const [name, value] of all) {
    if (value.includes("\0") || (Object.hasOwn(env, name) && !isShellName(name))) {
      throw new SandpactError("usage", `the variable ${quote(name)} cannot be set in a container`);
    }
  }
  const exports = all.flatMap(([name, value]) =>
    isShellName(name) ? `export ${name}=${asOneLine(value)}` : [],
  );
  return { exports: exports.join(";"), argv: withOddVariables(plain, argv) };
}

function asOneLine(value: string): string {
  return `'${value.replaceAll("'", "'\\''").replaceAll("\n", () => `'"$sandpact_nl"'`)}'`;
}

/** Killing the CLI would leave the command running. Each exec leads a process group of its own. */
async function killGroup({ cli, execArgs, folder }: Door, pid: string): Promise<void> {
  const script = `kill -9 -${pid} || kill -9 ${pid}`;
  // If this fails the command does not end, and the last resort follows.
  await cli.attempt([...execArgs, "/bin/sh", "-c", script], { cwd: folder }).catch(() => {});
}
