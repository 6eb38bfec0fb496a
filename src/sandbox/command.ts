import { Readable } from "node:stream";
import { PROXY_ENV } from "../egress/variables.js";
import { SandpactError } from "../finding/error.js";
import { findSecrets, holdsSecret } from "../finding/secrets.js";
import { listed, quote } from "../finding/words.js";
import type { ExecRequest, ExecResult } from "../runtimes/driver.js";
import type { ExecOptions, Streams } from "../work.js";

export function requireCommand(argv: readonly string[]): void {
  if (!Array.isArray(argv) || !argv[0])
    throw new SandpactError(
      "usage",
      "there is no command: give a program and its arguments, each as a word of its own",
    );
  if (argv.some((word) => typeof word !== "string" || word.includes("\0")))
    throw new SandpactError("usage", "each argument must be text with no NUL character");
}

const EXEC_OPTIONS = Object.keys({
  ...{ cwd: 0, env: 0, stdin: 0, onStdout: 0, onStderr: 0, timeoutMs: 0, signal: 0 },
} satisfies Record<keyof ExecOptions, 0>);

/** A shell starts each command. It acts on these, or will not have them set. */
const OF_THE_SHELL = /^(?:BASH\w*|ENV|SHELLOPTS|POSIXLY_CORRECT|IFS|PS4|OPTIND|E?UID|PPID)$/;

/** An option that is passed over in silence, such as `user`, would be taken to have worked. */
export function requireExecOptions(options: ExecOptions, slots: readonly string[]): void {
  const usage = (message: string) => new SandpactError("usage", message);
  const unknown = Object.keys(options).find((name) => !EXEC_OPTIONS.includes(name));
  if (unknown !== undefined)
    throw usage(`exec has no option ${quote(unknown)}; it takes ${listed(EXEC_OPTIONS, "and", 9)}`);
  const { cwd = "/", env = {} } = options;
  if (typeof cwd !== "string" || !/^\/[^\0]*$/.test(cwd))
    throw usage("cwd must be an absolute path in the sandbox");
  if (typeof env !== "object" || env === null || Symbol.iterator in env)
    throw usage("env must be an object of names and values");
  for (const [name, value] of Object.entries(env)) {
    // Such a name is not shown, since it may be a whole NAME=value.
    if (!/^[A-Za-z_]\w*$/.test(name))
      throw usage("each name in env must be letters, digits and _, and not start with a digit");
    if (typeof value !== "string" || value.includes("\0"))
      throw usage(`env.${name} must be text with no NUL character`);
    const objection = objectionTo(name, value, slots);
    if (objection) throw new SandpactError("refused", `env.${name} ${objection}`);
  }
}

function objectionTo(name: string, value: string, slots: readonly string[]): string | undefined {
  if (slots.includes(name)) return "is a secret slot, which gets its value when the sandbox opens";
  if (holdsSecret(name, value) || findSecrets(value).length > 0)
    return "looks like a secret; declare it in the template's secretSlots";
  if (Object.hasOwn(PROXY_ENV, name) || /^(?:https?|all|no)_proxy$/i.test(name))
    return "would undo the sandbox's proxy settings";
  if (OF_THE_SHELL.test(name) || name.startsWith("SANDPACT_"))
    return "would change how sandpact starts the command; set it inside the command";
  return undefined;
}

/** A caller's stream or listener that fails stops the command, and is thrown from here. */
export async function execStreaming(
  exec: (request: ExecRequest) => Promise<ExecResult>,
  request: Pick<ExecRequest, "argv" | "cwd" | "env" | "timeoutMs" | "signal" | "terminal">,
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
