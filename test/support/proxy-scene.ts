import { once } from "node:events";
import type { IncomingMessage, RequestListener } from "node:http";
import { createServer as createHttps } from "node:https";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { type Duplex, Transform } from "node:stream";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { expect, onTestFinished } from "vitest";
import { createAuthority } from "../../src/egress/authority.js";
import type { Brokered } from "../../src/egress/brokered.js";
import { Channels, splice } from "../../src/egress/channels.js";
import type { Connection } from "../../src/egress/policy.js";
import { EgressProxy, type ProxyOptions } from "../../src/egress/proxy.js";
import { type Grant, parseGrant } from "../../src/envelope/grant.js";

export const KEY = "plainly-fake-key";

export async function listening(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

export type Carrier = "sockets" | "channels";

/** A port that leads to the proxy. By channels, it gets the streams that a sandbox's relay gives it. */
export function doorTo(proxy: EgressProxy, carrier: Carrier): Promise<number> {
  // As through a real pipe, nothing arrives while it is being written.
  const pipe = () =>
    new Transform({ transform: (bytes, _, done) => setImmediate(done, null, bytes) });
  const [out, back] = [pipe(), pipe()];
  const listeners = {
    onReady() {},
    onConnection: (_: number, guest: Duplex) => proxy.accept(guest),
    onFault: () => expect.fail("the channels broke their own rules"),
  };
  const [inside, outside] = [
    new Channels(back, out, listeners),
    new Channels(out, back, listeners),
  ];
  onTestFinished(() => {
    inside.close();
    outside.close();
  });
  const relay = (client: Duplex) => splice(client, inside.dial(0));
  const options = { allowHalfOpen: true, noDelay: true };
  return listening(createServer(options, carrier === "channels" ? relay : proxy.accept));
}

/**
 * An HTTPS server at localhost, and a proxy with these grants and one of the server's address.
 * PORT stands for the server's port.
 */
export async function httpsScene(
  grants: readonly string[],
  { listener, ...options }: Partial<ProxyOptions> & { listener?: RequestListener } = {},
  how: Partial<Brokered> = {},
) {
  const farAuthority = await createAuthority();
  const identity = await farAuthority.issue("localhost");
  const arrived: IncomingMessage[] = [];
  const server = createHttps(
    { SNICallback: (_, done) => done(null, identity) },
    (request, response) => {
      arrived.push(request);
      if (listener) listener(request, response);
      else request.resume().on("end", () => response.end("hello"));
    },
  );
  const port = await listening(server);
  const fill = (template: string) => template.replaceAll("PORT", String(port));
  const parsed = ["egress:127.0.0.1:PORT", ...grants].map(
    (each) => parseGrant(fill(each)) as Grant,
  );
  const spec = {
    egress: parsed.flatMap((grant) => (grant.kind === "egress" ? grant.target : [])),
    requests: parsed.filter((grant) => grant.kind === "request"),
    brokered: parsed.flatMap((grant): Brokered[] =>
      grant.kind === "broker" && grant.to
        ? [{ name: grant.name, ...grant.to, scheme: "bearer", ...how }]
        : [],
    ),
  };
  const [heard, notes]: [Connection[], string[]] = [[], []];
  const proxy = await EgressProxy.start(spec, {
    env: {},
    roots: [farAuthority.certificate],
    onConnection: (connection) => heard.push(connection),
    onNote: (note) => notes.push(note),
    ...options,
  });
  proxy.useSecrets({ KEY });
  onTestFinished(() => proxy.close());
  const door = await doorTo(proxy, "channels");

  /** Gives the proxy's answer in place of a connection, if that is a refusal. */
  async function open(authority = "localhost:PORT", servername = "localhost") {
    const socket = connect(door, "127.0.0.1");
    socket.write(fill(`CONNECT ${authority} HTTP/1.1\r\n\r\n`));
    const answer = String((await once(socket, "data"))[0]);
    if (!answer.startsWith("HTTP/1.1 200")) throw new Error(answer);
    const secure = connectTls({
      socket,
      servername,
      ca: proxy.certificate ?? farAuthority.certificate,
    });
    onTestFinished(() => void secure.destroy());
    await once(secure, "secureConnect");
    return secure;
  }
  async function ask(line: string, headers = "Host: localhost:PORT") {
    const secure = await open();
    secure.write(fill(`${line} HTTP/1.1\r\n${headers}\r\nConnection: close\r\n\r\n`), "latin1");
    return text(secure);
  }
  return { server, port, door, proxy, arrived, heard, notes, fill, open, ask };
}
