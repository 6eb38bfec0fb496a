import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { type AddressInfo, connect, createServer as createTcpServer, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseTarget, type Target } from "../envelope/target.js";
import { Refusals } from "../sandbox/refused.js";
import type { Connection } from "./policy.js";
import { EgressProxy } from "./proxy.js";

const echo: RequestListener = async (request, response) => {
  const { method, url, headers } = request;
  response.end(JSON.stringify({ method, url, headers, body: await text(request) }));
};

/** A server on loopback, and a proxy that grants `entries`. PORT stands for the server's port. */
async function scene(entries: readonly string[], listener = echo) {
  const connections: Socket[] = [];
  const server = createServer(listener).on("connection", (socket) => connections.push(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const fill = (template: string) => template.replaceAll("PORT", String(port));
  const targets = entries.map((entry) => parseTarget(fill(entry)) as Target);
  const refusals = new Refusals();
  const heard: Connection[] = [];
  const onConnection = (connection: Connection) => {
    refusals.add(connection);
    heard.push(connection);
  };
  const proxy = await EgressProxy.start(
    { egress: targets, requests: [], brokered: [] },
    { env: {}, onConnection },
  );
  const door = createTcpServer({ allowHalfOpen: true }, proxy.accept);
  await once(door.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    proxy.close();
    door.close();
    server.close().closeAllConnections();
  });
  const open = (request: string) => {
    const socket = connect((door.address() as AddressInfo).port, "127.0.0.1").on("error", () => {});
    socket.write(fill(request));
    return socket;
  };
  const ask = (request: string) => text(open(request));
  return { server, port, connections, proxy, refusals, heard, open, ask };
}

const GET = "GET / HTTP/1.1\r\nHost: inner\r\nConnection: close\r\n\r\n";
const tunnelTo = (authority: string) => `CONNECT ${authority} HTTP/1.1\r\n\r\n${GET}`;
const getFrom = (authority: string) => GET.replace("/", `http://${authority}/`);
const statusOf = (reply: string) => Number(reply.split(" ")[1]);
const echoed = (reply: string) => JSON.parse(reply.slice(reply.indexOf("{")));

describe.each([
  ["CONNECT", tunnelTo],
  ["a plain request", getFrom],
])("%s", (_, requestFor) => {
  it.each([
    [["127.0.0.1:PORT"], "127.0.0.1:PORT"],
    [["127.0.0.0/8:*"], "127.0.0.1:PORT"],
    [["localhost:PORT", "127.0.0.1:PORT"], "LocalHost.:PORT"],
  ])("with %j reaches %s", async (entries, authority) => {
    const { ask, refusals } = await scene(entries);
    expect(echoed(await ask(requestFor(authority))).url).toBe("/");
    expect(refusals.list()).toEqual([]);
  });

  it.each([
    [[], "127.0.0.1", "not-granted"],
    [["*"], "127.0.0.1", "not-granted"],
    [["127.0.0.1"], "127.0.0.1", "not-granted"],
    [["localhost:PORT"], "127.0.0.1", "not-granted"],
    [["127.0.0.1:PORT"], "localhost", "not-granted"],
    [["*.localhost:PORT", "127.0.0.1:PORT"], "localhost", "not-granted"],
    [["*"], "localhost", "non-public-address"],
    [["localhost:PORT"], "localhost", "non-public-address"],
    [["localhost:PORT", "127.0.0.1"], "localhost", "non-public-address"],
  ])("with %j is refused %s as %s", async (entries, host, reason) => {
    const { ask, refusals, port, connections } = await scene(entries);
    expect(statusOf(await ask(requestFor(`${host}:PORT`)))).toBe(403);
    expect(refusals.list()).toEqual([{ host, port, reason }]);
    expect(connections).toEqual([]);
  });

  it("is refused an odd spelling, even of an address that is granted", async () => {
    const { ask, connections } = await scene(["*", "127.0.0.1:PORT"]);
    const hosts = [
      ...["127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "127.0.0.01", "127.0.0.1."],
      ...[
        "[::ffff:127.0.0.1]",
        "[::ffff:7f00:1]",
        "[127.0.0.1]",
        "a.test@127.0.0.1",
        "%31%32%37.0.0.1",
      ],
    ];
    for (const authority of [...hosts.map((host) => `${host}:PORT`), "127.0.0.1:0PORT"])
      expect([400, 403], authority).toContain(statusOf(await ask(requestFor(authority))));
    expect(connections).toEqual([]);
  });

  it("gets 502, and no refusal, when an allowed host is down", async () => {
    const { ask, server, refusals } = await scene(["127.0.0.1:PORT"]);
    await once(server.close(), "close");
    expect(await ask(requestFor("127.0.0.1:PORT"))).toMatch(/^HTTP\/1.1 502 .*ECONNREFUSED/s);
    expect(refusals.list()).toEqual([]);
  });

  it("is answered after the client has closed its side", async () => {
    const { open } = await scene(["127.0.0.1:PORT"], (_, response) => response.end("late"));
    expect(await text(open(requestFor("127.0.0.1:PORT")).end())).toMatch(/late$/);
  });

  it("carries a large reply whole", async () => {
    const body = "0123456789".repeat(500_000);
    const { ask } = await scene(["127.0.0.1:PORT"], (_, response) => response.end(body));
    expect((await ask(requestFor("127.0.0.1:PORT"))).endsWith(`\r\n\r\n${body}`)).toBe(true);
  });

  it.each(["the proxy closes", "the client leaves"])("is ended upstream when %s", async (how) => {
    const { open, proxy, connections } = await scene(["127.0.0.1:PORT"], (_, response) => {
      const timer = setInterval(() => response.write("more"), 5);
      response.on("close", () => clearInterval(timer));
    });
    const client = open(requestFor("127.0.0.1:PORT"));
    await expect.poll(() => connections.length).toBe(1);
    if (how === "the proxy closes") proxy.close();
    else client.destroy();
    client.resume();
    await expect.poll(() => [client.destroyed, connections[0]?.destroyed]).toEqual([true, true]);
  });
});

describe("a plain request", () => {
  it("carries the checked host, its body, and none of the proxy's headers", async () => {
    const { ask, port } = await scene(["127.0.0.1:PORT"]);
    const headers =
      "Host: other.test\r\nHost: third.test\r\nProxy-Authorization: x\r\nX-Kept: 1\r\nConnection: close";
    const reply = await ask(
      `POST http://127.0.0.1:PORT?a=1 HTTP/1.1\r\n${headers}\r\nContent-Length: 2\r\n\r\nhi`,
    );
    expect(echoed(reply)).toEqual({
      method: "POST",
      url: "/?a=1",
      body: "hi",
      headers: {
        host: `127.0.0.1:${port}`,
        "x-kept": "1",
        "content-length": "2",
        connection: "keep-alive",
      },
    });
  });

  it("keeps a chunked body a body", async () => {
    const { ask } = await scene(["127.0.0.1:PORT"]);
    const head =
      "GET http://127.0.0.1:PORT/ HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked";
    const reply = await ask(`${head}\r\n\r\n${GET.length.toString(16)}\r\n${GET}\r\n0\r\n\r\n`);
    expect(echoed(reply).body).toBe(GET);
  });

  it("is judged afresh on a connection that is kept alive", async () => {
    const { ask } = await scene(["127.0.0.1:PORT"]);
    const reply = await ask(
      `GET http://127.0.0.1:PORT/ HTTP/1.1\r\n\r\n${getFrom("localhost:PORT")}`,
    );
    expect(reply.match(/HTTP\/1.1 \d+/g)).toEqual(["HTTP/1.1 200", "HTTP/1.1 403"]);
  });

  it.each([
    ["nothing", ""],
    ["no HTTP", "hello\r\n\r\n"],
    ["an upgrade nobody asked for", "HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n"],
    ["an impossible status", "HTTP/1.1 000 Odd\r\n\r\n"],
  ])("gets 502 when the host sends %s", async (_, bytes) => {
    const { ask } = await scene(["127.0.0.1:PORT"], ({ socket }) => socket.end(bytes));
    expect(statusOf(await ask(getFrom("127.0.0.1:PORT")))).toBe(502);
  });

  it.each([GET, GET.replace("/", "https://127.0.0.1:PORT/"), "\x16\x03\x01 no HTTP"])(
    "gets 400 for %j",
    async (request) => {
      const { ask, connections } = await scene(["127.0.0.1:PORT"]);
      expect(statusOf(await ask(request))).toBe(400);
      expect(connections).toEqual([]);
    },
  );
});

describe("the proxy", () => {
  it("tells of each connection, allowed or refused", async () => {
    const { ask, heard, port } = await scene(["127.0.0.1:PORT"]);
    await ask(tunnelTo("127.0.0.1:PORT"));
    await ask(getFrom("other.test"));
    expect(heard).toEqual([
      { host: "127.0.0.1", port },
      { host: "other.test", port: 80, reason: "not-granted" },
    ]);
  });

  it("keeps only the latest distinct refusals", async () => {
    const { ask, refusals } = await scene([]);
    for (let n = 0; n < 600; n++) await ask(tunnelTo(`n${n >> 1}.test:443`));
    const hosts = refusals.list().map(({ host }) => host);
    expect([hosts.length, hosts[0], hosts.at(-1)]).toEqual([256, "n44.test", "n299.test"]);
  });
});
