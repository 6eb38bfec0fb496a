import { once } from "node:events";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { createServer } from "node:net";
import type { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { listening } from "../../test/support/proxy-scene.js";
import { sceneFor, until, WAYS } from "../../test/support/proxy-ways.js";
import { MOST_CONNECTIONS } from "./exit.js";

const MIB = Buffer.alloc(2 ** 20);
const PATIENTLY = { timeout: 15_000 };
const UPGRADE = ["Connection: Upgrade", "Upgrade: websocket"];

const echo: RequestListener = async (request, response) =>
  response.end(`<${request.url} ${await text(request).catch(() => "")}>`);

/** How many MiB, of 128, are taken before the far end's silence stops the writer. */
async function takenUntilStalled(stream: Writable): Promise<number> {
  for (let count = 1; count < 128; count++) {
    const isTaken = new Promise((resolve) => stream.write(MIB, () => resolve(true)));
    if (!(await Promise.race([isTaken, delay(200, false)]))) return count;
  }
  return 128;
}

describe.each(["sockets", "channels"] as const)("over %s", (carrier) => {
  describe.each(WAYS)("a %s connection", (way) => {
    const scene = (listener: RequestListener = () => {}) => sceneFor(way, listener, { carrier });

    /** Sends a request, and gives both ends of it. */
    async function begin(method: string, ...headers: string[]) {
      const { open, head, server, ...rest } = await scene();
      const client = await open();
      client.write(head(method, "/", ...headers));
      const ends = (await once(server, "request")) as [IncomingMessage, ServerResponse];
      return { client, request: ends[0], response: ends[1], open, head, server, ...rest };
    }

    it("passes on headers, and each piece of a body, at once in both directions", async () => {
      const { client, request, response } = await begin("POST", "Transfer-Encoding: chunked");
      response.flushHeaders();
      await until(client, /^HTTP\/1.1 200 .*\r\n\r\n/s);
      client.write("2\r\nup\r\n");
      expect(String(await once(request, "data"))).toBe("up");
      response.write("down");
      await until(client, /down/);
    });

    it("takes a body no faster than its reader does, in both directions", async () => {
      const { client, response } = await begin("POST", `Content-Length: ${2 ** 30}`);
      const taken = await Promise.all([client.pause(), response].map(takenUntilStalled));
      // The kernel's buffers hold some.
      expect(Math.max(...taken)).toBeLessThan(64);
    });

    it("carries a WebSocket", async () => {
      const { server, open, authority } = await scene();
      new WebSocketServer({ server }).on("connection", (peer) => {
        peer.on("message", (message) => peer.send(message)).send("first");
      });
      const socket = await open();
      const client = new WebSocket(`ws://${authority}`, {
        createConnection: () => socket,
        finishRequest(request) {
          if (way === "plain") request.path = `http://${authority}/`;
          request.end();
        },
      });
      expect(String((await once(client, "message"))[0])).toBe("first");
      client.send(MIB);
      expect(MIB.equals((await once(client, "message"))[0])).toBe(true);
      client.close(4000);
      expect((await once(client, "close"))[0]).toBe(4000);
    });

    it("leaves 100 Continue to the host", async () => {
      const { server, open, head } = await scene();
      server.on("checkContinue", (request, response) => {
        if (request.url === "/no") return response.writeHead(401).end();
        response.writeContinue();
        return echo(request, response);
      });
      const client = await open();
      const ask = (path: string) =>
        client.write(head("PUT", path, "Expect: 100-continue", "Content-Length: 2"));
      ask("/yes");
      expect(await until(client, /\r\n\r\n/)).toBe("HTTP/1.1 100 Continue\r\n\r\n");
      client.write("hi");
      expect(await until(client, /<\/yes hi>/)).toMatch(/^HTTP\/1.1 200/);
      ask("/no");
      expect(await until(client, /\r\n\r\n/)).toMatch(/^HTTP\/1.1 401/);
    });

    it("gives up its place when the guest has left, and a full proxy answers 503", async () => {
      const { client, tunnel, open, head, notes, server } = await begin("GET");
      const sink = `127.0.0.1:${await listening(createServer((socket) => socket.resume()))}`;
      for (let count = 1; count < MOST_CONNECTIONS; count++) await tunnel(sink);
      const oneMore = async () => {
        const next = await open();
        next.write(head("GET", "/"));
        return until(next, /\r\n\r\n/);
      };
      expect(await oneMore().catch(({ message }) => message)).toMatch(/^HTTP\/1.1 503/);
      expect(notes).toEqual([expect.stringContaining("503")]);
      server.on("request", echo);
      client.destroy();
      await expect.poll(oneMore, PATIENTLY).toMatch(/^HTTP\/1.1 200/);
    });

    if (way === "tunnel") return;

    it("lets go of a silent reply that the guest has left", async () => {
      const { client, request, response } = await begin("GET");
      response.write("event");
      await until(client, /event/);
      client.destroy();
      await expect.poll(() => request.socket.readable, PATIENTLY).toBe(false);
    });

    it("serves Java's request for HTTP/2 as a plain one, with a body or none", async () => {
      const { server, open, head } = await scene(echo);
      server.on("upgrade", (_, socket) => socket.destroy());
      const h2c = ["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAA"];
      const client = await open();
      for (const body of ["", "hi", "", "again"]) {
        client.write(head("POST", "/", ...h2c, `Content-Length: ${body.length}`) + body);
        expect(await until(client, />/)).toContain(`</ ${body}>`);
      }
      client.write(head("GET", "/1") + head("GET", "/2", ...h2c) + head("GET", "/3"));
      expect((await until(client, /<\/3/)).match(/<\/\d/g)).toEqual(["</1", "</2", "</3"]);
    });

    it("passes nothing on after an upgrade that the host declines", async () => {
      const seen: unknown[] = [];
      const { open, head } = await scene(({ url }, response) => response.end(`${seen.push(url)}`));
      const client = await open();
      client.write(head("GET", "/", ...UPGRADE) + head("DELETE", "/hidden"));
      expect([await text(client), seen]).toEqual([expect.stringMatching(/^HTTP\/1.1 200/), ["/"]]);
    });

    it("connects again when the host has closed an idle connection", async () => {
      const { client, request, response, head, server, held } = await begin("GET");
      response.end("first");
      await until(client, /first/);
      request.socket.end();
      await expect.poll(() => held.size, PATIENTLY).toBe(0);
      server.on("request", echo);
      client.write(head("GET", "/second"));
      await until(client, /<\/second >/);
    });

    it("takes the rest of a body that the host has answered early", async () => {
      const length = `Content-Length: ${8 * MIB.length}`;
      const { client, response, head, server } = await begin("PUT", length);
      response.writeHead(413).end("early");
      await until(client, /early/);
      server.on("request", echo);
      for (let count = 0; count < 8; count++) client.write(MIB);
      client.write(head("GET", "/second"));
      await until(client, /<\/second >/);
    });

    it("keeps the bytes of odd headers", async () => {
      const name = Buffer.from("attachment; filename=é文.txt").toString("latin1");
      const odd = ["Content-Length: 2", `Content-Disposition: ${name}`, "__proto__: x"];
      const { server, open, head } = await scene();
      const client = await open();
      client.write(`${head("POST", "/", ...odd)}hi`, "latin1");
      const [{ socket, rawHeaders }] = await once(server, "request");
      expect(rawHeaders).toEqual(expect.arrayContaining([name, "__proto__"]));
      socket.write(["HTTP/1.1 200 OK", ...odd, "", "ok"].join("\r\n"), "latin1");
      expect(await until(client, /ok$/)).toContain(`${name}\r\n__proto__: x`);
    });

    it("does not pass a reply that was cut short for a whole one", async () => {
      const { client, response } = await begin("GET");
      response.write("part");
      await until(client, /part\r\n/);
      response.destroy();
      await expect(until(client, /0\r\n\r\n/)).rejects.toThrow("closed");
    });
  });

  it("a client that sends a whole body before it reads still hears why it was refused", async () => {
    const { dial } = await sceneFor("plain", echo, { carrier });
    const client = dial().pause();
    client.write(`PUT http://other.test/ HTTP/1.1\r\nContent-Length: ${16 * MIB.length}\r\n\r\n`);
    await new Promise((sent) => client.write(Buffer.concat(Array(16).fill(MIB)), sent));
    expect(await text(client)).toMatch(/^HTTP\/1.1 403 .*does not allow other.test/s);
  });
});
