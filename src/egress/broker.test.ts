import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { httpsScene, KEY } from "../../test/support/proxy-scene.js";

const BROKERED = ["egress:localhost:PORT", "broker:KEY@localhost:PORT"];
const RULED = ["request:GET:localhost:PORT/a/**", "broker:KEY@localhost:PORT"];
const HOST = "Host: localhost:PORT";

it("counts a connection to a host with rules only once they allow a request", async () => {
  const { ask, heard } = await httpsScene(RULED);
  for (const path of ["/no", "/a/1"]) await ask(`GET ${path}`, HOST);
  expect(heard.map(({ reason }) => reason ?? "allowed")).toEqual(["request", "allowed"]);
});

describe("a brokered secret", () => {
  it.each([
    [{}, "authorization", `Bearer ${KEY}`],
    [{ scheme: "basic", username: "bot" }, "authorization", `Basic ${btoa(`bot:${KEY}`)}`],
    [{ scheme: "raw", header: "x-api-key" }, "x-api-key", KEY],
  ] as const)("with %j replaces whatever the guest sent", async (how, header, value) => {
    const { ask, arrived } = await httpsScene(BROKERED, {}, how);
    const reply = await ask(
      "GET /x?y",
      `${HOST}\r\n${header}: mine\r\n${header}: too\r\nConnection: ${header}`,
    );
    expect(reply).toMatch(/^HTTP\/1.1 200 .*hello/s);
    expect([arrived[0]?.url, arrived[0]?.headersDistinct[header]]).toEqual(["/x?y", [value]]);
  });

  it.each([
    ["TRACE /", HOST],
    ["POST /", `${HOST}\r\nX-HTTP-Method-Override: trace`],
  ])("is left out of %s, which a host would echo", async (line, headers) => {
    const { ask, arrived } = await httpsScene(BROKERED);
    await ask(line, headers);
    expect(arrived.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  it.each([
    ["GET /", "Host: other.test"],
    ["GET /", "Host: localhost:1"],
    ["GET /", `${HOST}\r\nHost: other.test`],
    ["GET /", "Accept: */*"],
    ["GET https://other.test/", HOST],
  ])("does not go with %s and %j", async (line, headers) => {
    const { ask, arrived, heard } = await httpsScene(BROKERED);
    expect(await ask(line, headers)).toMatch(/^HTTP\/1.1 403 .*may not name/s);
    expect([arrived, heard.at(-1)?.reason]).toEqual([[], "other-name"]);
  });

  it("does not go with a hello for another name", async () => {
    const { open, heard } = await httpsScene(BROKERED);
    await expect(open(undefined, "other.test")).rejects.toThrow();
    expect(heard.at(-1)).toMatchObject({ reason: "other-name", detail: "other.test" });
  });

  it("does not go to a host that cannot be verified", async () => {
    const { open, arrived, notes } = await httpsScene(BROKERED, { roots: [] });
    await expect(open()).rejects.toThrow(/^HTTP\/1.1 502/);
    expect([arrived, notes]).toEqual([[], [expect.stringContaining("--ca-file")]]);
  });

  it("goes with each request of a connection, over one connection to the host, and follows no redirect", async () => {
    const { open, arrived, fill } = await httpsScene(BROKERED, {
      listener: (_, response) =>
        response.writeHead(302, { location: "/next", "content-length": 0 }).end(),
    });
    const secure = await open();
    for (const _ of [1, 2, 3]) {
      secure.write(fill(`GET / HTTP/1.1\r\n${HOST}\r\n\r\n`));
      expect(String(await once(secure, "data"))).toMatch(/^HTTP\/1.1 302/);
    }
    expect(arrived.map(({ headers }) => headers.authorization)).toEqual(
      Array(3).fill(`Bearer ${KEY}`),
    );
    expect(new Set(arrived.map(({ socket }) => socket)).size).toBe(1);
  });

  it("goes with a WebSocket's upgrade", async () => {
    const { open, server, fill } = await httpsScene(BROKERED);
    server.on("upgrade", ({ headers }, socket) => {
      socket.write("HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n");
      socket.once("data", (said) =>
        socket.end(`${said} ${headers.authorization === `Bearer ${KEY}`}`),
      );
    });
    const secure = await open();
    secure.write(
      fill(`GET / HTTP/1.1\r\n${HOST}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n`),
    );
    expect(String(await once(secure, "data"))).toMatch(/^HTTP\/1.1 101/);
    secure.write("ping");
    expect(String(await once(secure, "data"))).toBe("ping true");
  });

  it("is named in a note when its host answers 401", async () => {
    const { ask, notes } = await httpsScene(BROKERED, {
      listener: (_, response) => response.writeHead(401).end(),
    });
    expect(await ask("GET /")).toMatch(/^HTTP\/1.1 401/);
    expect(notes).toEqual([expect.stringContaining("401 though it is sent KEY")]);
  });

  it("refuses a value that no header can hold, without showing it", async () => {
    const { proxy } = await httpsScene(BROKERED);
    expect(() => proxy.useSecrets({ KEY: "fake\n" })).toThrow(/^the value of KEY cannot go/);
  });
});

describe("request rules", () => {
  it.each(["/a", "/a/", "/a/b?c=/../d", "/%61/b", "/a/x%2fy", "/a/.well-known"])(
    "pass GET %s as it is",
    async (path) => {
      const { ask, arrived } = await httpsScene(RULED);
      expect(await ask(`GET ${path}`)).toMatch(/^HTTP\/1.1 200/);
      expect(arrived.map(({ url }) => url)).toEqual([path]);
    },
  );

  it.each([
    ...[
      "/",
      "/ab",
      "/A/b",
      "/a%2Fb",
      "/a/../b",
      "/a/%2e%2E/b",
      "/a/..;/b",
      "/a/..%2fb",
      "/a/..%5cb",
    ].map((path) => [`GET ${path}`, ""]),
    ...[
      "/a/%252e%252e/b",
      "/a/%c0%ae%c0%ae/b",
      "/a/%u002e",
      "/a/x%00",
      "/a/#",
      "/a/%ef%bc%8e%ef%bc%8e/b",
    ].map((path) => [`GET ${path}`, ""]),
    ["HEAD /a", ""],
    ["POST /a", ""],
    ["GET /a", "\r\nX-HTTP-Method-Override: DELETE"],
    ["GET /a", "\r\nX_Method_Override: DELETE"],
    ["GET /a", "\r\nX-Original-URL: /b"],
    ["GET /a", "\r\nForwarded: host=other.test"],
    ["GET /a", "\r\nX-Forwarded-Host: other.test"],
    ["GET /a", `${"\r\nx:".repeat(3000)}\r\nX-HTTP-Method-Override: DELETE`],
    ["GET /a", "\r\nConnection: upgrade\r\nUpgrade: websocket"],
  ])("refuse %s, case %#", async (line, more) => {
    const { ask, arrived, heard } = await httpsScene(RULED);
    expect(await ask(line, HOST + more)).toMatch(/^HTTP\/1.1 403/);
    expect([arrived, heard.at(-1)?.reason]).toEqual([[], "request"]);
  });

  it("are named in the refusal", async () => {
    const { ask } = await httpsScene(RULED);
    expect(await ask("POST /a?token=x")).toContain(
      "the allowedRequests of localhost refuse POST /a:",
    );
  });

  it("close the host's address, and its other ports", async () => {
    const { open } = await httpsScene(RULED);
    await expect(open("127.0.0.1:PORT")).rejects.toThrow(
      "is an address of a host in allowedRequests",
    );
    await expect(open("localhost:443")).rejects.toThrow("does not allow");
  });
});

describe("a request hidden in another", () => {
  const hidden = "DELETE /b HTTP/1.1\r\nHost: localhost\r\n\r\n";
  const chunked = `${hidden.length.toString(16)}\r\n${hidden}\r\n0\r\n\r\n`;
  const length = `Content-Length: ${hidden.length}`;

  // biome-ignore format: one case a line
  it.each([
    ["a length", 200, length, hidden],
    ["a length that Connection names", 200, `${length}\r\nConnection: content-length`, hidden],
    ["a length after thousands of headers", 200, `${"x:\r\n".repeat(3000)}${length}`, hidden],
    ["chunks", 200, "Transfer-Encoding: Chunked", chunked],
    ["two lengths", 400, `Content-Length: 0\r\n${length}`, hidden],
    ["a length and chunks", 400, "Content-Length: 4\r\nTransfer-Encoding: chunked", chunked],
    ["another coding", 400, "Transfer-Encoding: identity, chunked", chunked],
    ["two codings", 400, "Transfer-Encoding: gzip\r\nTransfer-Encoding: chunked", chunked],
    ["a space before the colon", 400, "Transfer-Encoding : chunked", chunked],
    ["a bare line feed", 400, `x: y\n${length}`, hidden],
  ])("by %s gets %i, and stays a body", async (_, status, headers, body) => {
    const bodies: string[] = [];
    const { open, fill, server, arrived } = await httpsScene(RULED, {
      listener: async (request, response) => response.end(`${bodies.push(await text(request))}`),
    });
    server.maxHeadersCount = 0;
    const secure = await open();
    secure.write(fill(`GET /a HTTP/1.1\r\n${HOST}\r\nConnection: close\r\n${headers}\r\n\r\n${body}`));
    expect(await text(secure)).toMatch(new RegExp(`^HTTP/1.1 ${status}`));
    expect(bodies).toEqual(status === 200 ? [hidden] : []);
    // A host that ignores the body of a GET must not go on to read it as a request.
    expect(arrived.map(({ headers }) => headers.connection)).toEqual(bodies.map(() => "close"));
  });
});

describe("pipelined requests", () => {
  it("are each judged, answered in order, and end at a refusal", async () => {
    const { open, fill, arrived } = await httpsScene(RULED, {
      listener: ({ url }, response) => response.end(`<${url}>`),
    });
    const secure = await open();
    const paths = ["/a/1", "/a/2", "/b", "/a/3"];
    secure.write(fill(paths.map((path) => `GET ${path} HTTP/1.1\r\n${HOST}\r\n\r\n`).join("")));
    expect((await text(secure)).match(/<.*?>|1\.1 403/g)).toEqual(["</a/1>", "</a/2>", "1.1 403"]);
    expect(arrived.map(({ url }) => url)).toEqual(["/a/1", "/a/2"]);
  });

  it("cannot open a tunnel inside a decrypted one", async () => {
    const { open, fill } = await httpsScene(RULED);
    const secure = await open();
    secure.write(fill(`GET /a HTTP/1.1\r\n${HOST}\r\n\r\nCONNECT 127.0.0.1:PORT HTTP/1.1\r\n\r\n`));
    expect((await text(secure)).match(/1\.1 \d+/g)).toEqual(["1.1 200", "1.1 400"]);
  });

  it("cannot pile up without end behind one that has no answer", async () => {
    const { open, fill, notes } = await httpsScene(RULED, { listener() {} });
    const secure = (await open()).on("error", () => {}).resume();
    secure.write(fill(`GET /a HTTP/1.1\r\n${HOST}\r\n\r\n`).repeat(3000));
    await new Promise((closed) => secure.on("close", closed));
    expect(notes).toEqual([expect.stringContaining("pipelined requests")]);
  });
});

describe("a tunnel that is not decrypted", () => {
  it("carries the host's own certificate, and no hello for another name", async () => {
    const { ask, open, heard, proxy, arrived } = await httpsScene(["egress:localhost:PORT"]);
    expect([await ask("GET /"), proxy.certificate]).toEqual([
      expect.stringContaining("hello"),
      undefined,
    ]);
    await expect(open(undefined, "other.test")).rejects.toThrow(/access denied/);
    expect([arrived.length, heard.at(-1)]).toMatchObject([
      1,
      { reason: "other-name", detail: "other.test" },
    ]);
  });
});
