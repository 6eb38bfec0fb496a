import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { Duplex } from "node:stream";
import { setImmediate as tick } from "node:timers/promises";
import { type ConnectionOptions, connect, TLSSocket } from "node:tls";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { describeUnless } from "../../test/support/needs.js";
import { listening } from "../../test/support/proxy-scene.js";
import { sceneFor, until } from "../../test/support/proxy-ways.js";
import { readHello } from "./hello.js";

const NAME = "named.test";
const SEED = 14;
const wire = (onWrite: (bytes: Buffer) => void = () => {}) =>
  new Duplex({ read() {}, write: (bytes, _, done) => done(void onWrite(bytes)) });

const helloOfNode = (options: ConnectionOptions = {}) =>
  new Promise<Buffer>((resolve) => {
    connect({ socket: wire(resolve), servername: NAME, ...options }).on("error", () => {});
  });

/** The name that OpenSSL's server acts on, if it gets that far. */
async function nameThatNodeReads(bytes: Buffer): Promise<string | undefined> {
  let name: string | undefined;
  const stream = wire();
  const server = new TLSSocket(stream as Socket, {
    isServer: true,
    SNICallback: (asked) => (name = asked),
  });
  server.on("error", () => {});
  stream.push(bytes);
  await tick();
  await tick();
  server.destroy();
  return name;
}

/** The same message, in records of that size. */
function inRecords(hello: Buffer, size: number): Buffer {
  const records: Buffer[] = [];
  for (let at = 5; at < hello.length; at += size) {
    const piece = hello.subarray(at, at + size);
    records.push(Buffer.of(22, 3, 1, piece.length >> 8, piece.length & 255), piece);
  }
  return Buffer.concat(records);
}

function expectNamed(hello: Buffer): void {
  for (const bytes of [hello, inRecords(hello, 1), inRecords(hello, 100)])
    expect(readHello(bytes)).toEqual({ kind: "hello", names: [NAME] });
  const kinds = Array.from(hello, (_, length) => readHello(hello.subarray(0, length)).kind);
  expect(new Set(kinds)).toEqual(new Set(["incomplete"]));
}

const edits = fc.array(
  fc.record({
    at: fc.oneof(fc.nat(10), fc.nat(600)),
    removed: fc.constantFrom(1, 1, 1, 0, 2),
    byte: fc.oneof(fc.nat(4), fc.nat(255)),
  }),
  { minLength: 1, maxLength: 3 },
);

/** Wherever OpenSSL finds a name in a damaged hello, ours finds it too, or lets nothing through. */
async function expectNoNameMissed(hello: Buffer, numRuns: number): Promise<void> {
  let compared = 0;
  const property = fc.asyncProperty(edits, fc.constantFrom(7, 90, 9000), async (changes, size) => {
    const damaged = [...inRecords(hello, size)];
    for (const { at, removed, byte } of changes) damaged.splice(at % damaged.length, removed, byte);
    const bytes = Buffer.from(damaged);
    const [ours, theirs] = [readHello(bytes), await nameThatNodeReads(bytes)];
    if (theirs === undefined || ours.kind === "malformed" || ours.kind === "incomplete") return;
    compared++;
    expect(ours).toEqual({ kind: "hello", names: [theirs] });
  });
  await fc.assert(property, { seed: SEED, numRuns });
  expect(compared).toBeGreaterThan(numRuns / 20);
}

describe("a TLS hello", () => {
  it.each([
    {},
    { maxVersion: "TLSv1.2" },
    { ALPNProtocols: Array(40).fill("h".repeat(99)) },
  ] as const)("of Node's, case %#, gives the name that OpenSSL reads", async (options) => {
    const hello = await helloOfNode(options as ConnectionOptions);
    expectNamed(hello);
    await expectNoNameMissed(hello, 400);
  });

  it("may have no name", async () => {
    expect(readHello(await helloOfNode({ servername: "" }))).toEqual({ kind: "hello", names: [] });
  });

  it("is not hidden by an odd version, or by a warning before it", async () => {
    const hello = await helloOfNode();
    expect(readHello(Buffer.from(hello).fill(2, 1, 2))).toEqual({ kind: "hello", names: [NAME] });
    for (const major of [2, 3])
      expect(readHello(Buffer.of(21, major, 1, 0, 2, 1, 90, ...hello)).kind).toBe("malformed");
  });

  it.each([
    ["ssh", "SSH-2.0-OpenSSH\r\n"],
    ["PostgreSQL", "\0\0\0\x08\x04\xd2\x16\x2f"],
    ["MySQL, with a length that looks like a record", "\x16\x01\0\x01\x8d\xa6\xff\x19"],
    ["Redis", "*1\r\n"],
  ])("is not seen in the first words of %s", (_, words) => {
    expect(readHello(Buffer.from(words, "latin1")).kind).toBe("not-tls");
  });

  it("is not awaited without end", () => {
    const endless = Buffer.concat([
      Buffer.of(22, 3, 1, 0, 0, 1, 255, 255, 255),
      Buffer.alloc(70_000),
    ]);
    expect(readHello(inRecords(endless, 16_000)).kind).toBe("malformed");
  });
});

const CLIENTS = {
  curl: (port: number) => [
    "-q",
    "--noproxy",
    "*",
    "--connect-to",
    `::127.0.0.1:${port}`,
    `https://${NAME}`,
  ],
  python3: (port: number) => [
    "-c",
    "import socket, ssl, sys; ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(socket.create_connection(('127.0.0.1', sys.argv[1])), server_hostname=sys.argv[2])",
    `${port}`,
    NAME,
  ],
};

for (const [program, argsFor] of Object.entries(CLIENTS)) {
  const lack = spawnSync(program, ["--version"]).status === 0 ? undefined : `${program} is missing`;
  describeUnless(lack, `the TLS hello of ${program}`, () => {
    it("gives the name that OpenSSL reads", async () => {
      const server = createServer();
      execFile(program, argsFor(await listening(server)));
      const [socket] = await once(server, "connection");
      const [hello] = await once(socket, "data");
      socket.destroy();
      expectNamed(hello);
      await expectNoNameMissed(hello, 400);
    });
  });
}

describe.each(["sockets", "channels"] as const)("a tunnel over %s", (carrier) => {
  it.each([
    ["localhost", "\x16"],
    ["LocalHost.", "\x16"],
    ["other.test", "\x15"],
    ["localhost.other.test", "\x15"],
  ])("judges a hello for %s that comes in pieces", async (servername, answer) => {
    const { tunnel, server } = await sceneFor("tunnel", () => {}, { carrier });
    const connected = once(server, "connection");
    const client = await tunnel();
    const bytes = inRecords(await helloOfNode({ servername }), 50);
    const answered = until(client, /./s);
    for (let at = 0; at < bytes.length; at += 7) {
      client.write(bytes.subarray(at, at + 7));
      await tick();
    }
    expect((await answered)[0]).toBe(answer);
    expect((await connected)[0].bytesRead > 0).toBe(answer === "\x16");
  });
});
