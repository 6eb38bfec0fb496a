import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Socket } from "node:net";
import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import killScript from "../../../../guest/engine-kill.sh?raw";
import startScript from "../../../../guest/engine-start.sh?raw";
import { messageOf, SandpactError } from "../../../finding/error.js";
import { quote } from "../../../finding/words.js";
import { type Command, ConnectionLost, type Spawned } from "../../driver.js";
import { MarkedOutput } from "../marked-output.js";
import { isShellName, withOddVariables } from "../odd-variables.js";
import type { Cli } from "./cli.js";

/** A way into a running container, through a command line program. */
export interface ExecTransport {
  readonly cli: Cli;
  /** Put before a command, these run it inside with its input open. */
  readonly execArgs: readonly string[];
  /** Put before a shell's arguments, these run it among the container's processes, outside its limits. */
  readonly outsideArgs?: () => Promise<readonly string[]>;
  /** Where the program runs. Podman leaves a file there when a command runs out of memory. */
  readonly folder?: string;
  /** Not secret. */
  readonly env: Readonly<Record<string, string>>;
  /** For a command that is out of reach. */
  readonly killAll: (timeoutMs: number) => Promise<unknown>;
}

const SCRIPT_WITHIN_MS = 15_000;
const GREETING = /^sandpact (\d+)(?: (\/proc\/\d+\/fd\/\d))?\n$/;

export function engineTransport(
  cli: Cli,
  { id, user, workdir }: { id: string; user: string; workdir: string },
  rest: Pick<ExecTransport, "folder" | "env" | "outsideArgs">,
): ExecTransport {
  return {
    cli,
    execArgs: ["exec", "--interactive", `--user=${user}`, `--workdir=${workdir}`, id],
    killAll: (timeoutMs) => cli.attempt(["kill", id], { timeoutMs }),
    ...rest,
  };
}

/** Runs a short script even where the container has no room for it. Undefined if it fails. */
export function runScript(
  { cli, execArgs, outsideArgs, folder }: ExecTransport,
  script: string,
  args: readonly string[] = [],
): Promise<string | undefined> {
  const through = (way: readonly string[]) =>
    cli.call([...way, "-c", script, "sh", ...args], { cwd: folder, timeoutMs: SCRIPT_WITHIN_MS });
  return through([...execArgs, "/bin/sh"])
    .catch(() => outsideArgs?.().then(through))
    .catch(() => undefined);
}

/** The host's half of guest/engine-start.sh. */
export function spawnThrough(transport: ExecTransport, command: Command): Spawned {
  const { cli, execArgs, folder } = transport;
  const { env = {}, cwd = "" } = command;
  const odd = Object.keys(env).find((name) => !isShellName(name));
  if (odd !== undefined) throw unsettable(odd);
  const [plain, secrets] = [exportLine(transport.env), exportLine(env)];
  const token = randomBytes(12).toString("hex");
  const argv = withOddVariables(transport.env, command.argv);
  const starter = ["/bin/sh", "-c", startScript, "sh", token, cwd, secrets && "yes", ...argv];
  const child = cli.spawn([...execArgs, ...starter], "pipe", folder);
  const stdin = new PassThrough();
  const [stdout, stderr] = [new MarkedOutput(token), new MarkedOutput(token)];
  const lost = (why: string) => new ConnectionLost(cli.failure(execArgs, why).message);

  /** Until the greeting, whatever is printed is the engine's. */
  const early = { stdout: "", stderr: [] as Buffer[] };
  let pid: string | undefined;
  let isCalledOff = false;
  let hasEnded = false;
  let killing: Promise<unknown> | undefined;
  let lastResort: NodeJS.Timeout | undefined;
  const greeted = new Promise<RegExpExecArray>((resolve) => {
    const hold = (chunk: Buffer) => early.stderr.push(chunk);
    const listen = (chunk: Buffer) => {
      early.stdout += chunk;
      const greeting = GREETING.exec(early.stdout);
      if (!greeting) return;
      for (const held of early.stderr.splice(0)) stderr.write(held);
      child.stdout.off("data", listen).pipe(stdout);
      child.stderr.off("data", hold).pipe(stderr);
      resolve(greeting);
    };
    child.stdout.on("data", listen);
    child.stderr.on("data", hold);
  });
  child.stdin.on("error", () => {});

  const begin = async ([, starterPid, pipe]: RegExpExecArray) => {
    if (pipe) {
      const courier = [
        ...execArgs,
        "/bin/sh",
        "-c",
        `read -r v && printf '%s\\n' "$v" >"$0"`,
        pipe,
      ];
      const { exitCode } = await cli.attempt(courier, { cwd: folder, stdin: `${secrets}\n` });
      // What it printed is not repeated, as the guest may have put a secret there.
      if (exitCode !== 0) throw lost(`passing the variables ended with exit code ${exitCode}`);
    }
    if (isCalledOff) return;
    pid = starterPid;
    child.stdin.write(`${plain}\n`);
    stdin.pipe(child.stdin);
  };
  const killGuest = (starterPid = "") => runScript(transport, killScript, [starterPid]);

  const began = greeted.then((greeting) =>
    begin(greeting).catch((error) => {
      killing = killGuest(greeting[1]);
      child.stdin.end();
      throw error;
    }),
  );
  const marked = began.then(async () => (await Promise.all([stdout.marked, stderr.marked]))[0]);

  /** How the command ended, if the CLI ends before both marks have come. */
  const unmarked = async (): Promise<number | NodeJS.Signals> => {
    const [code] = await once(child, "close").catch((error) => {
      throw lost(`it is gone, or cannot start: ${messageOf(error)}`);
    });
    await Promise.all([stdout, stderr].map((each) => finished(each.end(), { readable: false })));
    if (isCalledOff) return "SIGKILL";
    if (!pid) throw lost(`${Buffer.concat(early.stderr)} ${early.stdout}`);
    if (stdout.code !== undefined) return stdout.code;
    if (!isOfSignal(code)) throw lost("the connection ended before the command did");
    // The starter was killed, and its command may not have been.
    killing = killGuest(pid);
    return code;
  };
  const waitForExit = async () => {
    try {
      return await Promise.race([marked, unmarked()]);
    } finally {
      hasEnded = true;
      clearTimeout(lastResort);
      await killing;
      // A background process keeps the CLI running, which must not keep this program from exiting.
      child.unref();
      for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).unref();
    }
  };

  return {
    stdin,
    stdout,
    stderr,
    exited: waitForExit(),
    kill() {
      if (isCalledOff || hasEnded) return;
      isCalledOff = true;
      // Killing the CLI would leave the command running.
      if (pid) killing = killGuest(pid);
      else child.stdin.end();
      lastResort = setTimeout(() => {
        // If this fails as well, the destroy that follows fails loudly.
        const cutOff = () => child.kill("SIGKILL");
        killing = transport.killAll(SCRIPT_WITHIN_MS).then(cutOff, cutOff);
      }, 2 * SCRIPT_WITHIN_MS);
    },
  };
}

const isOfSignal = (code: number) => code > 128 && code <= 128 + 64;

const unsettable = (name: string) =>
  new SandpactError("usage", `the variable ${quote(name)} cannot be set in a container`);

/**
 * One line of shell. An argument would show the values to everyone, and the CLI's own environment
 * would let a variable named DOCKER_HOST or LD_PRELOAD act on the host.
 */
function exportLine(variables: Readonly<Record<string, string>>): string {
  const exports = Object.entries(variables).flatMap(([name, value]) => {
    if (value.includes("\0")) throw unsettable(name);
    const quoted = value.replaceAll("'", "'\\''").replaceAll("\n", () => `'"$sandpact_nl"'`);
    return isShellName(name) ? `export ${name}='${quoted}'` : [];
  });
  return exports.join(";");
}
