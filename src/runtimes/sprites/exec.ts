import { once } from "node:events";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { type Command, ConnectionLost, type Spawned } from "../driver.js";
import type { Spec } from "../spec.js";
import { asGranted } from "../support/cloud/drop-root.js";
import { failure, retry } from "../support/cloud/failure.js";
import { type HostedStart, hostedStart } from "../support/cloud/hosted-start.js";
import { HttpError } from "../support/cloud/http.js";
import { type Pipes, spawnRemote } from "../support/cloud/spawn.js";
import type { Client } from "./client.js";

/** The first byte of a binary message. */
const [STDIN, STDOUT, STDERR, EXIT, STDIN_END] = [0, 1, 2, 3, 4];
/** How long a killed command may take to end. */
const GRACE_MS = 5000;
/** So that nothing on the way takes a quiet command's connection for idle. */
const PING_MS = 15_000;
const INPUT_PIECE_BYTES = 64 * 1024;

/**
 * Sprites takes a command's arguments and variables in a URL, so the command goes in by stdin. The socket
 * is the one that the SDK's `spawn` opens. That call needs a WebSocket that Node 20 lacks, drops a
 * command that is quiet for 45 s, and holds all input and output in memory.
 */
export function spawnIn(client: Client, name: string, spec: Spec, asked: Command): Spawned {
  const action = `run a command in the sprite ${name}`;
  return spawnRemote(async (pipes) => {
    const start = hostedStart({ ...asked, env: { ...spec.env, ...asked.env } }, pipes);
    // Nothing runs until the orders come, so another try does no harm.
    const session = await retry(client, action, () =>
      connect(client, name, asGranted(spec, start.argv), start, pipes),
    );
    const { socket, ended } = session;
    const ping = setInterval(() => socket.ping(), PING_MS);
    try {
      const input = inputOf(socket);
      input.write(start.orders);
      pipes.stdin.pipe(input);
      const exit = await Promise.race([start.exited, ended, pipes.killed]);
      if (exit === "lost") {
        throw new ConnectionLost(failure(client, action, "the connection was lost").message);
      }
      return exit ?? (await kill(client, name, session));
    } finally {
      clearInterval(ping);
      // The server takes five seconds to answer a polite close.
      socket.terminate();
    }
  });
}

interface Session {
  readonly socket: WebSocket;
  /** What the server calls it. Undefined if it has not said. */
  id?: string;
  readonly ended: Promise<number | "lost">;
}

async function connect(
  client: Client,
  name: string,
  argv: readonly string[],
  start: HostedStart,
  pipes: Pipes,
): Promise<Session> {
  const query = new URLSearchParams({ path: argv[0] ?? "", stdin: "true" });
  for (const word of argv) query.append("cmd", word);
  const url = `${client.baseURL}/v1/sprites/${encodeURIComponent(name)}/exec?${query}`;
  const socket = new WebSocket(url, {
    headers: { authorization: `Bearer ${client.key}` },
    agent: client.agent,
    handshakeTimeout: client.requestTimeoutMs,
    perMessageDeflate: false,
  });
  socket.on("unexpected-response", (_, { statusCode = 0, statusMessage }) => {
    socket.emit("error", new HttpError(statusCode, statusMessage));
    socket.terminate();
  });
  // After the start, a close follows every error.
  socket.on("error", () => {});

  const isFull = () => pipes.stdout.writableNeedDrain || pipes.stderr.writableNeedDrain;
  for (const pipe of [pipes.stdout, pipes.stderr])
    pipe.on("drain", () => isFull() || socket.resume());
  const outputs: Record<number, Writable> = { [STDOUT]: start.stdout, [STDERR]: start.stderr };
  const session: Session = {
    socket,
    ended: new Promise((resolve) => {
      socket.on("close", () => resolve("lost"));
      socket.on("message", (message: Buffer, isBinary) => {
        const type = message[0] ?? STDIN;
        if (!isBinary) session.id ??= sessionIdIn(message);
        else if (type === EXIT) resolve(message[1] ?? "lost");
        else outputs[type]?.write(message.subarray(1));
        if (isFull()) socket.pause();
      });
    }),
  };
  await once(socket, "open");
  return session;
}

/** The server's first notes name the session, by a number or a string. */
const sessionIdIn = (note: Buffer) => /"session_id":\s*"?([\w-]+)/.exec(`${note}`)?.[1];

function inputOf(socket: WebSocket): Writable {
  const send = (type: number, bytes: Buffer = Buffer.alloc(0)) =>
    // A failure closes the socket, which is heard elsewhere.
    new Promise((sent) => socket.send(Buffer.concat([Buffer.of(type), bytes]), sent));
  return new Writable({
    async write(chunk: Buffer, _encoding, done) {
      for (let at = 0; at < chunk.length; at += INPUT_PIECE_BYTES) {
        await send(STDIN, chunk.subarray(at, at + INPUT_PIECE_BYTES));
      }
      done();
    },
    final: (done) => void send(STDIN_END).then(() => done()),
  });
}

async function kill(client: Client, name: string, session: Session): Promise<"SIGKILL"> {
  const { socket, id, ended } = session;
  const grace = () => sleep(GRACE_MS, undefined, { ref: false });
  socket.send(JSON.stringify({ type: "signal", signal: "SIGKILL" }));
  // That message waits behind any input that the command has not read.
  const askApart = async () =>
    id && (await client.call((api) => api.sprite(name).killSession(id, "SIGKILL"))).close();
  const refusal = retry(client, `kill a command in the sprite ${name}`, askApart).then(
    () => undefined,
    (error) => ({ error }),
  );
  // A daemon that left the process group may keep the server from telling of the end.
  if (typeof (await Promise.race([ended, grace()])) === "number") return "SIGKILL";
  const refused = await Promise.race([refusal, grace()]);
  if (refused) throw refused.error;
  return "SIGKILL";
}
