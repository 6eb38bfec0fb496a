import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Session, Command as VercelCommand } from "@vercel/sandbox";
import spoolScript from "../../../guest/vercel-spool.bash?raw";
import { type Command, ConnectionLost, type Spawned } from "../driver.js";
import type { Spec } from "../spec.js";
import { asGranted } from "../support/cloud/drop-root.js";
import { failure } from "../support/cloud/failure.js";
import { type HostedStart, hostedStart } from "../support/cloud/hosted-start.js";
import { type Pipes, spawnRemote } from "../support/cloud/spawn.js";
import type { Client } from "./client.js";

/** How long a killed command may take to end. */
const GRACE_MS = 5000;
/** The most that the SDK sends in one request. */
const INPUT_PIECE_BYTES = 512 * 1024;

/** A command as guest/vercel-spool.bash runs it. */
interface Job {
  readonly client: Client;
  readonly session: Session;
  readonly command: VercelCommand;
  readonly folder: string;
  /** Aborts once nothing more is wanted of it. */
  readonly signal: AbortSignal;
}

/**
 * Vercel keeps a command's arguments and all that it prints, and gives that back only as text. So the
 * command goes in by stdin, and its output comes back as files.
 */
export function spawnIn(client: Client, session: Session, spec: Spec, asked: Command): Spawned {
  const folder = `/tmp/.sandpact-${randomBytes(8).toString("hex")}`;
  const action = `run a command in the session ${session.sessionId}`;
  return spawnRemote(async (pipes) => {
    // sudo resets some of the variables that were given at create.
    const start = hostedStart({ ...asked, env: { ...spec.env, ...asked.env } }, pipes);
    const done = new AbortController();
    try {
      // Made by the API, it belongs to the user whose files the API can read.
      await session.mkDir(folder, { signal: client.deadline() });
      const command = await session.runCommand({
        cmd: "/bin/bash",
        args: ["-c", spoolScript, "sandpact", folder, ...asGranted(spec, start.argv)],
        sudo: spec.root,
        stdin: true,
        detached: true,
        signal: client.deadline(),
      });
      return await follow({ client, session, command, folder, signal: done.signal }, start, pipes);
    } catch (error) {
      const failed = failure(client, action, error, Object.values(asked.env ?? {}));
      // fetch throws a TypeError for any failure of the connection.
      throw error instanceof TypeError ? new ConnectionLost(failed.message) : failed;
    } finally {
      done.abort();
    }
  });
}

async function follow(job: Job, start: HostedStart, pipes: Pipes): Spawned["exited"] {
  const { client, command, signal } = job;
  // Not SIGKILL, which sudo cannot pass on.
  const end = () => command.kill("SIGTERM", { abortSignal: client.deadline() });
  const tidy = () => end().catch(() => {});
  const exit = await Promise.race([
    start.exited,
    pipes.killed,
    feed(job, start.orders, pipes),
    carryOutput(job, start, pipes).then(async () => (await command.wait({ signal })).exitCode),
  ]).catch(async (error) => {
    await tidy();
    throw error;
  });
  if (exit !== undefined) return tidy().then(() => exit);
  await end().catch((error) => {
    if (!isOver(client, error)) throw error;
  });
  // A daemon that left the process group may keep Vercel from telling of the end.
  await Promise.race([command.wait({ signal }), sleep(GRACE_MS, undefined, { signal })]);
  return "SIGKILL";
}

/** Whether Vercel refused a request since the command has ended, or has closed its input. */
const isOver = (client: Client, error: unknown) =>
  [400, 404, 409].includes(client.statusOf(error) ?? 0);

/** It settles only if input is lost that the command may yet want. */
async function feed({ client, command, signal }: Job, orders: Buffer, { stdin }: Pipes) {
  const options = { abortSignal: signal };
  await command.writeStdin(orders, options);
  const input = new Writable({
    highWaterMark: INPUT_PIECE_BYTES,
    writev(chunks, done) {
      const bytes = Buffer.concat(chunks.map(({ chunk }) => chunk));
      command.writeStdin(bytes, options).then(() => done(), done);
    },
    final: (done) => void command.closeStdin(options).then(() => done(), done),
  });
  return new Promise<never>((_, reject) => {
    stdin.pipe(input).on("error", (error) => isOver(client, error) || reject(error));
  });
}

/** Fetches each piece of output that the script announces, until the script ends. */
async function carryOutput(job: Job, start: HostedStart, pipes: Pipes): Promise<void> {
  const { session, command, folder, signal } = job;
  const taken = { 1: 0, 2: 0 };
  async function take(stream: 1 | 2) {
    const name = stream === 1 ? "stdout" : "stderr";
    const path = `${folder}/${stream}.${taken[stream]++}`;
    const piece = await session.readFile({ path }, { signal });
    if (!piece) throw new Error(`its output was removed from ${folder}`);
    for await (const chunk of piece) {
      if (pipes[name].writableNeedDrain) await once(pipes[name], "drain", { signal });
      start[name].write(chunk);
    }
    await session.mkDir(`${path}.read`, { signal });
  }

  for await (const { stream, data } of command.logs({ signal })) {
    // Only a script that could not set itself up says anything here.
    if (stream === "stderr") throw new Error(data.trim());
    if (data.includes("!"))
      throw new Error(`its output cannot be written to ${folder}: is the disk full?`);
    for (const sign of data.replace(/[^12]/g, "")) await take(sign === "1" ? 1 : 2);
  }
}
