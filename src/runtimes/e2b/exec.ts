import { randomBytes } from "node:crypto";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { CommandHandle, Sandbox as E2bSandbox } from "e2b";
import streamsScript from "../../../guest/e2b-start.bash?raw";
import { shellQuoted } from "../../finding/words.js";
import { type Command, ConnectionLost, type Spawned } from "../driver.js";
import type { Spec } from "../spec.js";
import { failure } from "../support/cloud/failure.js";
import { hostedStart } from "../support/cloud/hosted-start.js";
import { spawnRemote } from "../support/cloud/spawn.js";
import { MarkedOutput } from "../support/marked-output.js";
import type { Client } from "./client.js";
import { piecesOf } from "./input.js";

/** How long a killed command's start, or its last output, may take. */
const GRACE_MS = 5000;
/** Input fails when its command ends, and that news may come first. */
const END_AFTER_INPUT_MS = 2000;
/** The SDK keeps all that a command prints in memory, and the guest is not trusted. */
const MOST_OUTPUT_MB = 128;

/** envd logs every request to a process whole, so nothing of the command or its input is in one. */
export function spawnIn(
  client: Client,
  sandbox: E2bSandbox,
  spec: Pick<Spec, "root" | "env">,
  asked: Command,
): Spawned {
  // The SDK hands a command to a login shell, whose profile overwrites PATH and may print first.
  const env = { ...(spec.env.PATH !== undefined && { PATH: spec.env.PATH }), ...asked.env };
  // Named even when it is not root, since an E2B template's default user may be.
  const user = spec.root ? "root" : "user";
  const action = `run a command in the sandbox ${sandbox.sandboxId}`;
  const failed = (error: unknown) => failure(client, action, error, Object.values(asked.env ?? {}));
  const lost = (error: unknown) =>
    client.explain?.(error) ? failed(error) : new ConnectionLost(failed(error).message);

  return spawnRemote(async (pipes) => {
    const start = hostedStart({ ...asked, env }, pipes);
    const token = randomBytes(12).toString("hex");
    const folder = `/tmp/.sandpact-${token}`;
    const words = ["/bin/bash", "-c", streamsScript, "sandpact", folder, token, ...start.argv];
    const stderr = new MarkedOutput(token).on("data", (chunk) => start.stderr.write(chunk));
    let giveUp = (_: unknown) => {};
    const givenUp = new Promise<{ error: unknown }>((resolve) => {
      giveUp = (error) => resolve({ error });
    });
    let room = MOST_OUTPUT_MB * 2 ** 20;
    // The SDK gives only text, so a byte that is not UTF-8 has already become U+FFFD.
    // A leading byte order mark is lost too.
    const into = (output: Writable) => (text: string) => {
      room -= Buffer.byteLength(text);
      if (room < 0) giveUp(`it printed more than ${MOST_OUTPUT_MB} MiB`);
      else output.write(text);
    };

    // A command that is still starting cannot be killed. If it never does start, the wait is cut off.
    const [starting, feeding] = [new AbortController(), new AbortController()];
    let command: CommandHandle | undefined;
    void pipes.killed
      .then(() => {
        feeding.abort();
        return sleep(GRACE_MS, undefined, { ref: false });
      })
      .then(() => command ?? starting.abort());

    async function feed(handle: CommandHandle): Promise<void> {
      // A request waits until the command reads, so only the command's own end bounds it.
      const patiently = { requestTimeoutMs: 0, signal: feeding.signal };
      await stderr.marked;
      for await (const piece of piecesOf(joined(start.orders, pipes.stdin))) {
        await sandbox.files.write(`${folder}/in`, piece, { user, ...patiently });
      }
      // An envd below 0.5.2 cannot close a process's stdin.
      await handle.sendStdin("\n", patiently);
    }

    try {
      command = await sandbox.commands.run(`exec ${words.map(shellQuoted).join(" ")}`, {
        background: true,
        user,
        stdin: true,
        timeoutMs: 0,
        requestTimeoutMs: client.settings.requestTimeoutMs,
        signal: starting.signal,
        onStdout: into(start.stdout),
        onStderr: into(stderr),
      });
      feed(command).catch((error) => setTimeout(giveUp, END_AFTER_INPUT_MS, error).unref());
      const ended = Promise.race([start.exited, exitOf(client, command, lost)]);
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

async function* joined(orders: Buffer, stdin: Readable): AsyncGenerator<Buffer> {
  yield orders;
  yield* stdin;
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
