import { SandpactError } from "../../finding/error.js";
import { HostTerminal } from "../../host/terminal/terminal.js";
import { execStreaming, requireCommand } from "../../sandbox/command.js";
import { type Opened, openSandbox } from "../../sandbox/open.js";
import { copyIn, copyOut } from "../../workspace/copy.js";
import { inGuest } from "../../workspace/transport.js";
import { show } from "../show.js";
import { MOST_CHARACTERS, Output } from "./output.js";
import type {
  SandcastleExecOptions,
  SandcastleHandle,
  SandcastleOptions,
  SandcastleStreams,
} from "./types.js";

export async function createCastleHandle(
  reference: string,
  options: SandcastleOptions,
  offered: Readonly<Record<string, string>>,
): Promise<SandcastleHandle> {
  const { secretSlots, brokeredSecrets = [] } = (await show(reference, options)).template
    .trustEnvelope;
  const names = [...secretSlots, ...brokeredSecrets.map(({ name }) => name)];
  // The rest is dropped here: in the machine's environment, it could choose the provider's address.
  const declared = Object.entries(offered).filter(([name]) => names.includes(name));
  const opened = await openSandbox(reference, {
    ...options,
    machine: { env: { ...process.env, ...Object.fromEntries(declared) } },
    signal: new AbortController().signal,
  });
  const worktreePath = await makeWorktree(opened).catch(async (error) => {
    await opened.close();
    throw error;
  });
  return {
    worktreePath,
    sandboxId: opened.id,
    exec: (command, more) => execIn(opened, command, { ...more, cwd: more?.cwd ?? worktreePath }),
    interactiveExec: (argv, more) =>
      interactIn(opened, argv, { ...more, cwd: more.cwd ?? worktreePath }),
    copyIn: (hostPath, sandboxPath) => copyIn(opened.execPlain, hostPath, sandboxPath),
    async copyFileOut(sandboxPath, hostPath) {
      await copyOut(opened.execPlain, sandboxPath, hostPath);
    },
    close: opened.close,
  };
}

async function makeWorktree({ execPlain }: Opened): Promise<string> {
  // Sandcastle clones beside this folder, so its parent must be writable too.
  const text = 'git --version >/dev/null && d=$(mktemp -d)/workspace && mkdir "$d" && echo "$d"';
  const purpose = "prepare the sandbox for Sandcastle, which needs git there";
  return (await inGuest(execPlain, { purpose, text, args: [] })).stdout.toString().trim();
}

async function execIn(
  opened: Opened,
  command: string,
  { cwd, onLine, stdin, sudo }: SandcastleExecOptions & { cwd: string },
) {
  if (sudo) {
    const fix = "a template with allowRoot runs every command as root";
    throw new SandpactError("refused", `sudo is not available; ${fix}`);
  }
  const timeoutMs = timeLeftIn(opened);

  const [stdout, stderr] = [new Output(onLine), new Output(onLine && (() => {}))];
  const overflow = new AbortController();
  const into = (output: Output) => (chunk: Uint8Array) => {
    output.add(chunk);
    if (output.hasOverflowed) overflow.abort();
  };
  const { exitCode, timedOut } = await opened.exec({
    argv: ["sh", "-c", 'cd -- "$1" && exec sh -c "$2"', "sh", cwd, command],
    stdin,
    timeoutMs,
    signal: overflow.signal,
    onStdout: into(stdout),
    onStderr: into(stderr),
  });
  // Sandcastle would take a diff that is cut short for the whole.
  if (overflow.signal.aborted)
    throw new SandpactError("provider", `a command printed over ${MOST_CHARACTERS} characters`);
  const result = { stdout: stdout.end(), stderr: stderr.end(), exitCode };
  if (timedOut) throw expired(opened);
  return result;
}

async function interactIn(
  opened: Opened,
  argv: readonly string[],
  { stdin, stdout, stderr, cwd }: SandcastleStreams,
) {
  requireCommand(argv);
  const terminal = HostTerminal.of(stdin, stdout, process.env);
  const { exitCode, timedOut } = await execStreaming(
    opened.exec,
    { argv, cwd, terminal, timeoutMs: timeLeftIn(opened), signal: terminal?.signal },
    // With no terminal the streams are plain pipes, as with Sandcastle's own providers.
    {
      stdin: terminal?.keys ?? stdin,
      onStdout: terminal?.show ?? ((chunk) => stdout.write(chunk)),
      onStderr: (chunk) => stderr.write(chunk),
    },
  );
  if (timedOut) throw expired(opened);
  return { exitCode: terminal?.signal.reason ?? exitCode };
}

const expired = ({ template }: Opened) =>
  new SandpactError(
    "provider",
    `the sandbox of ${template} reached its timeoutSeconds; raise compute.timeoutSeconds to allow more time`,
  );

function timeLeftIn(opened: Opened): number {
  const left = opened.deadline - Date.now();
  if (left <= 0) throw expired(opened);
  return left;
}
