import type { Server } from "node:http";
import type { Socket } from "node:net";
import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { sceneFor, until, WAYS } from "../../test/support/proxy-ways.js";

const PATIENTLY = { timeout: 15_000 };
const OK = "HTTP/1.1 200 OK\r\n";
const REPLIES = [
  `${OK}Content-Length: 2\r\n\r\nok`,
  `${OK}Content-Length: 2\r\n\r\nok${OK}Content-Length: 0\r\n\r\n`,
  `${OK}Content-Length: 9\r\n\r\nshort`,
  `${OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\nok`,
  `${OK}Transfer-Encoding: chunked\r\nTrailer: x\r\n\r\n2\r\nok\r\n0\r\nx: y\r\n\r\n`,
  `${OK}Transfer-Encoding: chunked\r\n\r\nzz\r\n`,
  `${OK}constructor: a\r\n__proto__: b\r\nx: \x7f\xff\r\n\r\n`,
  `${OK}x: ${"y".repeat(70_000)}\r\n\r\n`,
  "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 Hint\r\n\r\nHTTP/1.1 204 None\r\n\r\nbody",
  "HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nearly",
  "HTTP/1.1 101 Go\r\n\r\n",
  "HTTP/1.1 407 Who\r\n\r\n",
  "HTTP/1.0 999 \xff\r\n\r\n",
  "\0\x01 no HTTP",
  "",
];
const HEADERS = [
  "Connection: close",
  "Connection: upgrade\r\nUpgrade: websocket",
  "Connection: upgrade\r\nUpgrade: h2c",
  "Content-Length: 4",
  "Transfer-Encoding: chunked",
  "Expect: 100-continue",
  "Expect: more",
  "Trailer: x",
  "__proto__: \xff",
  "Host: other.test",
];
const ENDINGS = {
  stay() {},
  end: (socket: Socket) => socket.end(),
  destroy: (socket: Socket) => socket.destroy(),
};

const ending = fc.constantFrom(...(Object.keys(ENDINGS) as (keyof typeof ENDINGS)[]));
const request = fc.record({
  method: fc.constantFrom("GET", "GET", "POST", "HEAD", "CONNECT"),
  reply: fc.nat(REPLIES.length - 1),
  hostEnding: ending,
  headers: fc.shuffledSubarray(HEADERS, { maxLength: 2 }),
  body: fc.constantFrom("", "", "", "body", "4\r\nbody\r\n0\r\n\r\n", "\x16\x03\x01"),
});
const visit = fc.record({
  requests: fc.array(request, { maxLength: 4 }),
  ticks: fc.nat(30),
  guestEnding: ending,
});

/** So any connection that the host still holds, the proxy holds too. */
const closeWithTheProxy = (server: Server) =>
  Object.assign(server, { allowHalfOpen: false, httpAllowHalfOpen: false });

// An exception that nothing catches fails the run, as it would end sandpact.
describe.each(["sockets", "channels"] as const)("over %s", (carrier) => {
  it.each(WAYS)(
    "a %s connection outlives any guest and host, and leaves no socket behind",
    async (way) => {
      const { server, open, head, tunnel, proxy, held } = await sceneFor(way, answer, { carrier });
      function answer({ url = "", socket }: { url?: string; socket: Socket }) {
        const [, reply, hostEnding = "stay"] = url.split("/");
        socket
          .setMaxListeners(0)
          .on("error", () => {})
          .write(REPLIES[Number(reply)] ?? "", "latin1");
        ENDINGS[hostEnding as keyof typeof ENDINGS]?.(socket);
      }
      closeWithTheProxy(server).on("upgrade", (request, socket) => {
        answer(request);
        socket.resume();
      });

      for (const { requests, ticks, guestEnding } of fc.sample(visit, { seed: 14, numRuns: 60 })) {
        // Some speak no TLS where it is due, or leave before they have said anything.
        const client = (await (ticks % 5 === 0 ? tunnel() : open())).resume();
        for (const { method, reply, hostEnding, headers, body } of requests)
          client.write(head(method, `/${reply}/${hostEnding}`, ...headers) + body, "latin1");
        for (let left = ticks; left > 0; left--) await tick();
        ENDINGS[guestEnding](client);
      }
      const client = await open();
      client.write(head("GET", "/0"));
      expect(await until(client, /ok$/)).toMatch(/^HTTP\/1.1 200/);
      proxy.close();
      await expect.poll(() => held.size, PATIENTLY).toBe(0);
    },
  );

  it.each([
    ["before its hello", ""],
    ["within its hello", "\x16\x03\x01\x02\x00\x01"],
    ["after something that is no hello", "GET / HTTP/1.1\r\n\r\n"],
  ])("the host is let go when the guest of a decrypted tunnel leaves %s", async (_, bytes) => {
    const scene = await sceneFor("decrypted", () => {}, { carrier });
    let accepted = 0;
    closeWithTheProxy(scene.server).on("connection", () => accepted++);
    (await scene.tunnel()).end(bytes, "latin1");
    scene.dial().end(`CONNECT ${scene.authority} HTTP/1.1\r\n\r\n${bytes}`, "latin1");
    await expect.poll(() => [accepted, scene.held.size], PATIENTLY).toEqual([2, 0]);
  });
});
