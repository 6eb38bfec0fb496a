// Sprites' API, after @fly/sprites 0.1.0 and superfly/sprites-docs. It shares no code with the plan.
import { onTestFinished } from "vitest";
import { type WebSocket, WebSocketServer } from "ws";
import { FAR } from "../support/network.js";
import { type Call, type Reply, type Route, serve } from "./shared/server.js";
import { StreamingInstance as Instance, type Process } from "./shared/streaming.js";

const KEY = "fake-sprites-token";
const HOSTS = { "apart.test": FAR.apart };

interface Rule {
  readonly domain?: string;
  readonly action?: string;
}

interface Order {
  readonly name: string;
  readonly labels?: string[];
  rules: Rule[];
  memory?: { limit_mb: number };
  privileges?: { noNewPrivileges?: boolean };
}

export interface Behaviour {
  /** Plays a provider that answers for the rules, and does not keep them or does not apply them. */
  readonly rules?: "forgotten" | "ignored";
  readonly listsNoLabels?: boolean;
  /** Sprites does not document its memory limit, so that may be taken and not applied. */
  readonly ignoresMemory?: boolean;
}

/** No rules is no limit. Otherwise the most specific wins; a wildcard is taken to match its apex. */
export function allowsName(rules: readonly Rule[], name: string | undefined): boolean {
  if (rules.length === 0) return true;
  const labels = name?.split(".") ?? [];
  const patterns = name
    ? [name, ...labels.map((_, at) => `*.${labels.slice(at).join(".")}`), "*"]
    : [];
  const [rule] = patterns.flatMap((pattern) => rules.filter(({ domain }) => domain === pattern));
  return rule?.action === "allow";
}

const refusal = (status: number, message: string): Reply => ({
  status,
  json: { error: message, message },
});
const bodyOf = ({ body }: Call) => JSON.parse(body.toString());

export async function startSprites(behaviour: Behaviour = {}) {
  const created: Instance<Order>[] = [];
  const sockets = new WebSocketServer({ noServer: true });
  const sessions: Promise<Process>[] = [];
  const running = () => created.filter(({ isAlive }) => isAlive);
  const find = (name?: string) => running().find(({ order }) => order.name === name);
  const route = (method: string, tail: string, handle: Route["handle"]): Route => ({
    method,
    path: new RegExp(`^/v1/sprites${tail}$`),
    handle: (call, ...groups) =>
      call.headers.authorization === `Bearer ${KEY}`
        ? handle(call, ...groups)
        : refusal(401, "bad token"),
  });
  const ofSprite = (
    method: string,
    tail: string,
    handle: (sprite: Instance<Order>, call: Call) => Reply | Promise<Reply>,
  ) =>
    route(method, `/([^/]+)${tail}`, (call, name) => {
      const sprite = find(name);
      return sprite ? handle(sprite, call) : refusal(404, "sprite not found");
    });

  const server = await serve({
    create: route("POST", "", (call) => {
      const order: Order = { ...bodyOf(call), rules: [] };
      if (find(order.name)) return refusal(409, "the name is taken");
      const sprite = new Instance(order, {
        cpu: 8,
        // What a real sprite shows.
        memoryMb: 8192,
        get files() {
          const limit = !behaviour.ignoresMemory && order.memory?.limit_mb;
          return { "/sys/fs/cgroup/memory.max": `${limit ? limit * 2 ** 20 : "max"}\n` };
        },
        hosts: HOSTS,
        // It filters by DNS: an allowed name opens its address, to any protocol.
        admits: ({ address }) =>
          behaviour.rules === "ignored" ||
          allowsName(order.rules, Object.entries(HOSTS).find(([, at]) => at === address)?.[0]),
      });
      created.push(sprite);
      return { status: 201, json: order };
    }),
    list: route("GET", "", ({ url: { searchParams } }) => {
      const at = Number(searchParams.get("continuation_token"));
      const all = running().filter(({ order }) =>
        order.name.startsWith(searchParams.get("prefix") ?? ""),
      );
      const sprites = all
        .slice(at, at + 1)
        .map(({ order }) => (behaviour.listsNoLabels ? { name: order.name } : order));
      return {
        status: 200,
        json: { sprites, has_more: at + 1 < all.length, next_continuation_token: `${at + 1}` },
      };
    }),
    get: ofSprite("GET", "", ({ order }) => ({ status: 200, json: order })),
    delete: ofSprite("DELETE", "", (sprite) => sprite.end().then(() => ({ status: 204 }))),
    setRules: ofSprite("POST", "/policy/network", ({ order }, call) => {
      if (behaviour.rules !== "forgotten") order.rules = bodyOf(call).rules;
      return { status: 204 };
    }),
    getRules: ofSprite("GET", "/policy/network", ({ order: { rules } }) => ({
      status: 200,
      json: { rules },
    })),
    setMemory: ofSprite("POST", "/policy/resources", ({ order }, call) => {
      order.memory = bodyOf(call).memory;
      return { status: 204 };
    }),
    getMemory: ofSprite("GET", "/policy/resources", ({ order: { memory } }) => ({
      status: 200,
      json: { memory },
    })),
    // It changes nothing here: bubblewrap gives every guest no_new_privs.
    setPrivileges: ofSprite("POST", "/policy/privileges", ({ order }, call) => {
      order.privileges = bodyOf(call);
      return { status: 204 };
    }),
    exec: ofSprite("GET", "/exec", (sprite, { url: { searchParams } }) => ({
      status: 101,
      stream({ req }) {
        // The HTTP server must read no more of this connection.
        req.socket.removeAllListeners("data");
        sockets.handleUpgrade(req, req.socket, Buffer.alloc(0), (socket) => {
          sessions.push(serveSession(socket, sprite, searchParams.getAll("cmd"), sessions.length));
        });
      },
    })),
    kill: route("POST", "/[^/]+/exec/([^/]+)/kill", async ({ url }, id) => {
      const process = await sessions[Number(id)];
      if (!process) return refusal(404, "session not found");
      await process.signal(url.searchParams.get("signal")?.replace("SIG", "") ?? "TERM");
      return { status: 200, json: { type: "complete" } };
    }),
  });
  onTestFinished(async () => {
    await server.close();
    await Promise.all(created.map((sprite) => sprite.end()));
  });
  return {
    ...server,
    created,
    running,
    /** What was created, and every address that was asked for: a session's command is in its address. */
    records: () =>
      JSON.stringify([
        created.map(({ order }) => order),
        server.calls().map(({ url }) => [url.pathname, ...url.searchParams]),
      ]),
    dropConnections() {
      for (const socket of sockets.clients) socket.terminate();
    },
    env: { SPRITES_TOKEN: KEY, SPRITES_API_URL: server.url },
  };
}

const STREAMS = { stdin: 0, stdout: 1, stderr: 2, exit: 3 };

/** Messages are taken in order, so input that the command does not read holds up a signal. */
async function serveSession(
  socket: WebSocket,
  sprite: Instance<Order>,
  argv: string[],
  id: number,
) {
  const send = (stream: number, bytes: Uint8Array) =>
    socket.send(Buffer.concat([Buffer.of(stream), bytes]));
  socket.on("error", () => {}).send(JSON.stringify({ type: "session_info", session_id: `${id}` }));
  const starting = sprite.start(
    { argv, env: {}, user: "user" },
    (event) =>
      event.type === "end"
        ? send(STREAMS.exit, Buffer.of(event.code ?? 137))
        : send(STREAMS[event.type], event.bytes),
    () => socket.terminate(),
  );
  let queue: Promise<unknown> = starting;
  socket.on("message", (message: Buffer, isBinary) => {
    queue = queue.then(async () => {
      const process = await starting;
      if (!isBinary) return process.signal(JSON.parse(`${message}`).signal.replace("SIG", ""));
      return message[0] === STREAMS.stdin
        ? process.write(message.subarray(1))
        : process.closeInput();
    });
  });
  return starting;
}
