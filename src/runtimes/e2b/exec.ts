import { randomBytes } from "node:crypto";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { CommandHandle, Sandbox as E2bSandbox } from "e2b";
import startScript from "../../../guest/e2b-start.bash?raw";
import { messageOf } from "../../finding/error.js";
import { type Command, ConnectionLost, type Spawned } from "../driver.js";
import type { Spec } from "../spec.js";
import { failure } from "../support/cloud/failure.js";
import { quoted } from "../support/cloud/quote.js";
import { spawnRemote } from "../support/cloud/spawn.js";
import { MarkedOutput } from "../support/marked-output.js";
import type { Client } from "./client.js";

/** How long a killed command's start, or its last output, may take. */
const GRACE_MS = 5000;
/** The SDK keeps all that a command prints in memory, and the guest is not trusted. */
const MOST_OUTPUT_MB = 128;
/** Each piece is one request. */
const INPUT_PIECE_BYTES = 512 * 1024;

export function spawnIn(client: Client, sandbox: E2bSandbox, spec: Spec, asked: Command): Spawned {
  const { argv, env = {}, cwd = "" } = asked;
  const token = randomBytes(12).toString("hex");
  const words = ["/bin/bash", "-c", startScript, "sandpact", token, cwd, ...argv].map(quoted);
  // The SDK hands a command to a login shell as text. That shell's profile overwrites PATH.
  const path = env.PATH ?? spec.env.PATH;
  const line = `${path === undefined ? "" : `export PATH=${quoted(path)}; `}exec ${words.join(" ")}`;
  const action = `run a command in the sandbox ${sandbox.sandboxId}`;
  const failed = (error: unknown) => failure(client, action, error, Object.values(env));
  const lost = (error: unknown) =>
    client.explain?.(error) ? failed(error) : new ConnectionLost(failed(error).message);

  return spawnRemote(async (pipes) => {
    const [stdout, stderr] = [new MarkedOutput(token), new MarkedOutput(token)];
    stdout.on("data", (chunk) => pipes.stdout.write(chunk));
    stderr.on("data", (chunk) => pipes.stderr.write(chunk));
    let giveUp = (_: unknown) => {};
    const givenUp = new Promise<{ error: unknown }>((resolve) => {
      giveUp = (error) => resolve({ error });
    });
    let room = MOST_OUTPUT_MB * 2 ** 20;
    // The SDK gives only text, so a byte that is not UTF-8 has already become U+FFFD.
    const into = (output: Writable) => (text: string) => {
      room -= Buffer.byteLength(text);
      if (room < 0) giveUp(`it printed more than ${MOST_OUTPUT_MB} MiB`);
      else if (pipes.stdout.writable) output.write(text);
    };

    // A command that is still starting cannot be killed. If it never does start, the wait is cut off.
    const [starting, feeding] = [new AbortController(), new AbortController()];
    let command: CommandHandle | undefined;
    void pipes.killed
      .then(() => sleep(GRACE_MS, undefined, { ref: false }))
      .then(() => command ?? starting.abort());
    try {
      command = await sandbox.commands.run(line, {
        background: true,
        // Named even when it is not root, since an E2B template's default user may be.
        user: spec.root ? "root" : "user",
        envs: env,
        stdin: true,
        timeoutMs: 0,
        requestTimeoutMs: client.settings.requestTimeoutMs,
        signal: starting.signal,
        onStdout: into(stdout),
        onStderr: into(stderr),
      });
      pipes.stdin.pipe(inputOf(client, command, feeding.signal, giveUp));
      const ended = Promise.race([
        Promise.all([stdout.marked, stderr.marked]).then(([code]) => code),
        exitOf(client, command, lost),
      ]);
      const first = await Promise.race([ended, pipes.killed, givenUp]);
      if (typeof first === "object") {
        await kill(command, ended).catch(() => {});
        throw first.error;
      }
      return first ?? (await kill(command, ended));
    } catch (error) {
      if (starting.signal.aborted) throw failed("it did not start in time");
      // fetch throws a TypeError for any failure of the connection.
      throw error instanceof TypeError ? lost(error) : failed(error);
    } finally {
      feeding.abort();
      await command?.disconnect();
    }
  });
}

function inputOf(
  { sdk }: Client,
  command: CommandHandle,
  signal: AbortSignal,
  onFailure: (error: unknown) => void,
): Writable {
  // A request waits until the command reads, so only the command's own end bounds it.
  const patiently = { requestTimeoutMs: 0, signal };
  const send = async (bytes: Buffer) => {
    for (let at = 0; at < bytes.length; at += INPUT_PIECE_BYTES) {
      await command.sendStdin(bytes.subarray(at, at + INPUT_PIECE_BYTES), patiently);
    }
  };
  return new Writable({
    write: (chunk, _encoding, done) => void send(chunk).then(() => done(), done),
    final: (done) => void command.closeStdin(patiently).then(() => done(), done),
  }).on("error", (error) => {
    // A command is free to end, or to close its input, without reading it all.
    const isUnread =
      error instanceof sdk.NotFoundError || /broken pipe|already closed/.test(messageOf(error));
    if (!isUnread) onFailure(error);
  });
}

async function exitOf(
  { sdk }: Client,
  command: CommandHandle,
  lost: (error: unknown) => Error,
): Spawned["exited"] {
  try {
    return (await command.wait()).exitCode;
  } catch (error) {
    if (!(error instanceof sdk.CommandExitError)) throw lost(error);
    // envd's code for a process that a signal ended.
    return error.exitCode < 0 ? "SIGKILL" : error.exitCode;
  }
}

async function kill(command: CommandHandle, ended: Promise<unknown>): Promise<"SIGKILL"> {
  await command.kill();
  // A daemon that left the process group may hold the output open for ever.
  const grace = setTimeout(() => command.disconnect(), GRACE_MS);
  await ended.catch(() => {});
  clearTimeout(grace);
  return "SIGKILL";
}
