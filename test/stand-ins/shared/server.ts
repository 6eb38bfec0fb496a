import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { type AddressInfo, createServer as createSocketServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { needsPosix } from "../../support/posix.js";

export interface Call {
  readonly method: string;
  readonly url: URL;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
  /** For a route that `streams`, the body as it comes. */
  readonly arriving?: AsyncIterable<Buffer>;
}

export interface Reply {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly json?: unknown;
  /** Takes over the response after its headers. */
  readonly stream?: (response: ServerResponse) => void;
}

export interface Route {
  readonly method: string;
  /** Its groups are passed to `handle`. */
  readonly path: RegExp;
  /** Whether `handle` is called before the body has come. */
  readonly streams?: boolean;
  readonly handle: (call: Call, ...groups: string[]) => Reply | Promise<Reply>;
}

export interface Fault {
  /** What the client gets. Without it, the real reply. */
  readonly answer?: Reply | "silence" | "drop";
  /** Whether the request takes effect although the client gets another answer. */
  readonly takesEffect?: boolean;
  /** How long after its arrival the request takes effect. */
  readonly delayMs?: number;
}

export interface StandInServer<Name extends string> {
  readonly url: string;
  /** Put before a command in another network namespace, it makes `url` work there. */
  readonly bridge: readonly string[];
  /** The requests so far, to one route or to any address. */
  calls(name?: Name): Call[];
  /** Each fault meets one request to the route, in order. */
  inject(name: Name, ...faults: Fault[]): void;
  close(): Promise<void>;
}

/** An HTTP server on loopback that records its requests, and fails them on demand. */
export async function serve<Name extends string>(
  routes: Readonly<Record<Name, Route>>,
): Promise<StandInServer<Name>> {
  const names = Object.keys(routes) as Name[];
  const log: { name?: Name; call: Call }[] = [];
  const faults = new Map<Name, Fault[]>();
  const effects: Promise<Reply>[] = [];

  async function answer(call: Call, name?: Name): Promise<NonNullable<Fault["answer"]>> {
    const { method, url } = call;
    log.push({ name, call });
    if (!name) return { status: 501, json: { message: `no route ${method} ${url.pathname}` } };
    const fault = faults.get(name)?.shift() ?? {};
    if (fault.answer && !fault.takesEffect) return fault.answer;
    const groups = routes[name].path.exec(url.pathname)?.slice(1) ?? [];
    const effect = sleep(fault.delayMs ?? 0).then(() => routes[name].handle(call, ...groups));
    effects.push(effect);
    const reply = fault.answer && fault.delayMs ? fault.answer : await effect;
    return fault.answer ?? reply;
  }

  const server = createServer(async (request, response) => {
    const { method = "", headers } = request;
    const url = new URL(request.url ?? "", "http://stand-in.test");
    const name = names.find(
      (n) => routes[n].method === method && routes[n].path.test(url.pathname),
    );
    const arriving = name && routes[name].streams ? request : undefined;
    const body = arriving ? Buffer.alloc(0) : await buffer(request).catch(() => undefined);
    if (!body) return;
    const reply = await answer({ method, url, headers, body, arriving }, name);
    if (reply === "drop") response.destroy();
    else if (reply !== "silence") send(response, reply);
  });
  needsPosix("Unix sockets");
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const socketPath = join(tmpdir(), `sandpact-stand-in-${process.pid}-${port}.sock`);
  const door = createSocketServer((socket) => server.emit("connection", socket));
  await once(door.listen(socketPath), "listening");

  return {
    url: `http://127.0.0.1:${port}`,
    bridge: [process.execPath, join(import.meta.dirname, "bridge.mjs"), `${port}`, socketPath],
    calls: (name) => log.filter((each) => !name || each.name === name).map(({ call }) => call),
    inject: (name, ...more) => faults.set(name, [...(faults.get(name) ?? []), ...more]),
    async close() {
      const closed = once(server.close(), "close");
      door.close();
      server.closeAllConnections();
      await Promise.all([closed, ...effects]);
    },
  };
}

function send(response: ServerResponse, { status, headers, json, stream }: Reply): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  if (stream) stream(response);
  else response.end(JSON.stringify(json));
}
