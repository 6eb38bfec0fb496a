import { once } from "node:events";
import { createServer as createHttp, type RequestListener } from "node:http";
import { createServer as createHttps } from "node:https";
import { connect, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { onTestFinished } from "vitest";
import { createAuthority } from "../../src/egress/authority.js";
import { EgressProxy } from "../../src/egress/proxy.js";
import type { Environment } from "../../src/egress/upstream.js";
import { parseTarget, type Target } from "../../src/envelope/target.js";
import { type Carrier, doorTo, KEY, listening } from "./proxy-scene.js";

export const WAYS = ["plain", "tunnel", "decrypted"] as const;
export type Way = (typeof WAYS)[number];

interface Options {
  readonly carrier?: Carrier;
  readonly host?: string;
  readonly env?: Environment;
  /** The entries that are allowed beside the host's. */
  readonly allowed?: readonly string[];
}

/** A server, and a proxy that leads to it in one of the three ways that a request can take. */
export async function sceneFor(way: Way, listener: RequestListener, options: Options = {}) {
  const { carrier = "channels", host = "localhost", env = {} } = options;
  const farAuthority = await createAuthority();
  const identity = await farAuthority.issue(host);
  const server =
    way === "plain"
      ? createHttp(listener)
      : createHttps({ SNICallback: (_, done) => done(null, identity) }, listener);
  // It outwaits a client that has closed its side, so only the proxy can end that connection.
  Object.assign(server, { httpAllowHalfOpen: true, allowHalfOpen: true });
  const held = new Set<Socket>();
  server.on("connection", (socket: Socket) =>
    held.add(socket.on("close", () => held.delete(socket))),
  );
  const port = await listening(server);
  const authority = `${host}:${port}`;

  const notes: string[] = [];
  const entries = [authority, ...(options.allowed ?? ["127.0.0.1:*"])];
  const secret = { name: "KEY", host, port, header: "authorization", scheme: "bearer" } as const;
  const proxy = await EgressProxy.start(
    {
      egress: entries.map((entry) => parseTarget(entry) as Target),
      requests: [],
      brokered: way === "decrypted" ? [secret] : [],
    },
    { env, roots: [farAuthority.certificate], onNote: (note) => notes.push(note) },
  );
  proxy.useSecrets({ KEY });
  const door = await doorTo(proxy, carrier);
  const clients: Socket[] = [];
  onTestFinished(() => {
    proxy.close();
    for (const socket of [...clients, ...held]) socket.destroy();
  });

  function dial() {
    const socket = connect({ host: "127.0.0.1", port: door, noDelay: true });
    clients.push(socket.on("error", () => {}));
    return socket;
  }

  /** Throws the proxy's answer, if that is a refusal. */
  async function tunnel(target = authority) {
    const socket = dial();
    socket.write(`CONNECT ${target} HTTP/1.1\r\n\r\n`);
    const answer = await until(socket, /^HTTP\/1.1 200 .*\r\n\r\n|sandpact: .*\n/);
    if (!answer.startsWith("HTTP/1.1 200")) throw new Error(answer);
    return socket;
  }

  async function open(): Promise<Socket> {
    if (way === "plain") return dial();
    const ca = proxy.certificate ?? farAuthority.certificate;
    const secure = connectTls({ socket: await tunnel(), servername: host, ca });
    await once(secure, "secureConnect");
    return secure.on("error", () => {});
  }

  const origin = way === "plain" ? `http://${authority}` : "";
  const head = (method: string, path: string, ...headers: string[]) =>
    [`${method} ${origin}${path} HTTP/1.1`, `Host: ${authority}`, ...headers, "", ""].join("\r\n");
  return { server, port, authority, proxy, held, notes, dial, tunnel, open, head };
}

/** All that arrives up to a match. It throws if the connection closes first. */
export function until(socket: Socket, pattern: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    let heard = "";
    const onClose = () => reject(new Error(`closed after ${JSON.stringify(heard)}`));
    socket.once("close", onClose).on("data", function hear(piece: Buffer) {
      heard += piece.toString("latin1");
      if (!pattern.test(heard)) return;
      socket.off("close", onClose).off("data", hear);
      resolve(heard);
    });
  });
}
