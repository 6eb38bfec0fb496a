import { once } from "node:events";
import { createServer as httpServer } from "node:http";
import { type AddressInfo, createServer, type Server } from "node:net";
import { text } from "node:stream/consumers";
import { inspect } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { openConnection, upstreamFor } from "./upstream.js";

const BOTH = { HTTPS_PROXY: "http://secure.test:3128", HTTP_PROXY: "http://plain.test:3128" };
const PASSWORD = "p%40ss%2Fw%C3%B6rd";

describe("the proxy for a destination", () => {
  // biome-ignore format: one case a line
  it.each([
    ["a.test", 443, {}, undefined],
    ["a.test", 443, BOTH, "http://secure.test:3128"],
    ["a.test", 22, BOTH, "http://secure.test:3128"],
    ["a.test", 80, BOTH, "http://plain.test:3128"],
    ["a.test", 80, { HTTPS_PROXY: BOTH.HTTPS_PROXY }, undefined],
    ["a.test", 443, { ...BOTH, https_proxy: "https://lower.test" }, "https://lower.test"],
    ["a.test", 443, { HTTPS_PROXY: "user:word@bare.test:8080" }, "http://bare.test:8080"],
    ["a.test", 443, { ALL_PROXY: "socks5://socks.test" }, undefined],
    ["a.test", 443, { ...BOTH, NO_PROXY: "*" }, undefined],
    ["a.test", 443, { ...BOTH, no_proxy: "b.test, A.test" }, undefined],
    ["in.a.test", 443, { ...BOTH, NO_PROXY: "a.test" }, undefined],
    ["in.a.test", 443, { ...BOTH, NO_PROXY: ".a.test" }, undefined],
    ["nota.test", 443, { ...BOTH, NO_PROXY: "a.test" }, "http://secure.test:3128"],
    ["a.test", 443, { ...BOTH, NO_PROXY: "a.test:8443" }, "http://secure.test:3128"],
    ["a.test", 8443, { ...BOTH, NO_PROXY: "a.test:8443" }, undefined],
    ["2001:db8::2", 443, { ...BOTH, NO_PROXY: "[2001:db8::2]" }, undefined],
  ])("%s:%i with %j is %s", (host, port, env, origin) => {
    const own = process.env;
    expect(upstreamFor({ host, port }, env)?.origin).toBe(origin);
    expect(process.env).toBe(own);
  });

  it.each(["socks5://me:hunter2@a.test", "http://me:hunter2#@a.test", "http://me:hunter2@"])(
    "refuses %s without showing it",
    (HTTPS_PROXY) => {
      const choose = () => upstreamFor({ host: "a.test", port: 443 }, { HTTPS_PROXY });
      expect(choose).toThrow(/^HTTPS_PROXY is not an http or https URL(?!.*hunter2)/);
    },
  );
});

async function portOf(server: Server): Promise<number> {
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

describe("a connection", () => {
  const destination = { host: "far.test", port: 22 };
  const at = (port: number) =>
    upstreamFor(destination, { HTTPS_PROXY: `http://me:${PASSWORD}@127.0.0.1:${port}` });

  it("is direct with no proxy", async () => {
    const port = await portOf(createServer((socket) => socket.end("hello")));
    expect(await text(await openConnection({ host: "127.0.0.1", port }, undefined))).toBe("hello");
  });

  it("logs in, and keeps a banner that comes with the proxy's answer", async () => {
    const proxy = httpServer().on("connect", ({ url, headers }, socket) => {
      const login = Buffer.from(headers["proxy-authorization"]?.slice(6) ?? "", "base64");
      socket.end(`HTTP/1.1 200 OK\r\n\r\n${url} for ${login}`);
    });
    const upstream = at(await portOf(proxy));
    expect(await text(await openConnection(destination, upstream))).toBe(
      "far.test:22 for me:p@ss/wörd",
    );
    expect(inspect(upstream)).not.toMatch(/me:|p%40|p@ss|Basic/);
  });

  it.each([
    ["HTTP/1.1 403 No\r\n\r\n", "answered 403 for far.test:22"],
    ["HTTP/1.1 407 Who\r\n\r\n", "needs the right user and password"],
    ["", "cannot be reached"],
  ])("fails on %j, and shows no login", async (answer, message) => {
    const port = await portOf(httpServer().on("connect", (_, socket) => socket.end(answer)));
    const error = await openConnection(destination, at(port)).catch((thrown) => thrown);
    expect(error.message).toContain(message);
    expect(inspect(error)).not.toMatch(/me:|p%40|p@ss|Basic/);
  });

  it("gives up on a silent proxy when told to", async () => {
    const stop = new AbortController();
    const proxy = httpServer().on("connect", (_, socket) => {
      socket.on("end", () => socket.destroy()).resume();
      stop.abort(new Error("enough"));
    });
    await expect(openConnection(destination, at(await portOf(proxy)), stop.signal)).rejects.toThrow(
      "enough",
    );
  });
});
