import { spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type Duplex, PassThrough } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { folderWith } from "../../test/support/files.js";
import { describeUnless } from "../../test/support/needs.js";
import { findProgram } from "../host/child.js";
import { Channels } from "./channels.js";
import { asRelay, type Listener, type Loopback, Relay, type RelayProcess } from "./relay.js";

const PORT = 3128;
const SANDBOX =
  "--unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind / / --dev /dev --proc /proc".split(
    " ",
  );
const UTILITIES = "env cat dd grep mkdir mkfifo mktemp rm sleep wc".split(" ");
const programAt = (name: string) =>
  name === "node" ? process.execPath : findProgram(name, { env: { PATH: "/usr/bin:/bin" } });

function lackOf(name: string): string | undefined {
  if (spawnSync("bwrap", [...SANDBOX, "true"]).status !== 0) return "bubblewrap does not work here";
  return programAt(name) ? undefined : `${name} is not installed`;
}

/** A network of its own for each relay, in which only these tools work. */
function guestWith(tools: readonly string[], failing: readonly string[] = []) {
  const folder = folderWith(Object.fromEntries(failing.map((name) => [name, "#!/bin/sh\nexit 1"])));
  for (const name of failing) chmodSync(join(folder, name), 0o755);
  for (const name of [...UTILITIES, ...tools])
    symlinkSync(programAt(name) ?? name, join(folder, name));
  const started: RelayProcess[] = [];
  const start = (argv: readonly string[]) => {
    const env = { PATH: folder, PERL5OPT: "-Mabsent", NODE_OPTIONS: "" };
    const relay = asRelay(spawn(programAt("bwrap") ?? "", [...SANDBOX, ...argv], { env }));
    started.push(relay);
    return relay;
  };
  return { spawn: start, started };
}

/** What it dials at PORT comes back out through its own listener, and so crosses it twice. */
function relayOver(loopback: Loopback, accept: Listener["accept"]) {
  const relay = new Relay(loopback, [{ address: "127.0.0.1", port: PORT, accept }]);
  onTestFinished(() => relay.close());
  return relay;
}

const echo = (connection: Duplex) => void connection.pipe(connection);
const echoed = async (relay: Relay, bytes: Buffer) =>
  (await buffer((await relay.dial(PORT)).end(bytes))).equals(bytes);

for (const tool of ["perl", "python3", "node", "socat", "busybox"]) {
  describeUnless(lackOf(tool), `a guest with only ${tool}`, () => {
    it("carries every byte both ways, on several connections", async () => {
      const relay = relayOver(guestWith([tool]), echo);
      const inputs = [0, 1, 65_536, 700_001].map((size) => randomBytes(size));
      const results = await Promise.all(inputs.map((bytes) => echoed(relay, bytes)));
      expect(results).toEqual([true, true, true, true]);
    });

    it("lets a server speak first and hang up, while another connection is stalled", async () => {
      const accepted: Duplex[] = [];
      const relay = relayOver(guestWith([tool]), (connection) => {
        if (accepted.push(connection) > 1) connection.resume().end("hello");
      });
      const stalled = await relay.dial(PORT);
      stalled.write(Buffer.alloc(64 << 20));
      await vi.waitUntil(() => accepted[0]?.readableLength, { timeout: 20_000 });
      const [greeting] = await once(await relay.dial(PORT), "data");
      expect(String(greeting)).toBe("hello");
      expect(accepted[0]?.readableLength).toBeLessThan(1 << 20);
    });

    it("ends a connection to a port where nothing listens", async () => {
      const connection = await relayOver(guestWith([tool]), echo).dial(PORT + 1);
      expect(await text(connection.end("anyone?")).catch(() => "")).toBe("");
    });

    it("starts without an optional listener that it cannot have, and says which", async () => {
      const onUnable = vi.fn();
      const relay = new Relay(guestWith([tool]), [
        { address: "127.77.0.1", port: 1, accept: () => {}, onUnable },
        { address: "127.0.0.1", port: PORT, accept: echo },
      ]);
      onTestFinished(() => relay.close());
      expect(await echoed(relay, Buffer.from("x"))).toBe(true);
      expect(onUnable).toHaveBeenCalledOnce();
    });

    it("says where it cannot listen", async () => {
      const relay = new Relay(guestWith([tool]), [{ address: "127.0.0.1", port: 1, accept: echo }]);
      await expect(relay.start()).rejects.toThrow(/does not start: cannot listen on 127.0.0.1:1/);
    });
  });
}

describeUnless(lackOf("perl"), "the relay", () => {
  it("passes over a tool that fails", async () => {
    const relay = relayOver(guestWith(["node"], ["perl", "python3"]), echo);
    expect(await echoed(relay, Buffer.from("x"))).toBe(true);
  });

  it("names the tools that it needs, unless one can be started from outside", async () => {
    const bare = guestWith([], ["perl"]);
    await expect(relayOver(bare, echo).start()).rejects.toThrow(/needs a working perl, python3/);
    const spawnOutside = async (argv: readonly string[]) => bare.spawn(argv);
    expect(await echoed(relayOver({ ...bare, spawnOutside }, echo), Buffer.from("x"))).toBe(true);
  });

  it("starts again when it is killed, but not once it is closed", async () => {
    const guest = guestWith(["perl"]);
    const relay = relayOver(guest, echo);
    await relay.start();
    guest.started[0]?.kill();
    await vi.waitUntil(() => guest.started.length === 2, { timeout: 20_000 });
    expect(await echoed(relay, Buffer.from("x"))).toBe(true);
    await relay.close();
    await relay.start();
    expect(await Promise.all(guest.started.map(({ exited }) => exited))).toEqual(["SIGKILL", 0]);
  });
});

describe("a relay that has been taken over", () => {
  function hear(bytes: string) {
    const [fromRelay, toRelay] = [new PassThrough(), new PassThrough()];
    const heard = { connections: [] as Duplex[], isCutOff: false };
    new Channels(fromRelay, toRelay, {
      onReady() {},
      onConnection: (_, connection) => heard.connections.push(connection),
      onFault: () => (heard.isCutOff = true),
    });
    fromRelay.emit("data", Buffer.from(bytes));
    return heard;
  }
  const FULL = `D 1 65536\n${"x".repeat(65_536)}`;

  it.each([
    ["no frame", "hello\n"],
    ["a line with no end", "O".repeat(100)],
    ["too large a frame", "O 1 0\nD 1 65537\n"],
    ["more than was asked for", `O 1 0\n${FULL.repeat(6)}`],
    ["asking for answers that it never reads", `O 1 0\n${"D 1 0\n".repeat(40_000)}`],
    ["data after its end", "O 1 0\nE 1 0\nD 1 1\nx"],
  ])("is cut off after %s", (_, bytes) => {
    const { isCutOff, connections } = hear(bytes);
    expect([isCutOff, connections.every(({ destroyed }) => destroyed)]).toEqual([true, true]);
  });

  it("gets a bounded number of connections", () => {
    const frames = Array.from({ length: 3000 }, (_, id) => `O ${id} 0\nE ${id} 0\n`);
    const { connections, isCutOff } = hear(frames.join(""));
    expect([connections.length, isCutOff]).toEqual([1024, false]);
  });
});
