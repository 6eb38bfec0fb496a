import { spawn } from "node:child_process";
import { chmodSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { startProxy } from "../../../egress/proxy.js";
import { GUEST_PROXY_PORT, GUEST_SOCKET, NO_RELAY, withRelay } from "../../../egress/relay.js";
import type { Target } from "../../../envelope/target.js";
import type { ProxyView } from "../../driver.js";
import { findProgram } from "../child.js";
import type { Cli } from "./cli.js";
import { inspectContainer } from "./containers.js";
import { mountFlag } from "./mounts.js";
import { KEEPER } from "./plan.js";

export interface Egress {
  readonly flag: string;
  readonly view: ProxyView;
  /** Makes the proxy reachable on the container's loopback, or throws. */
  connect(cli: Cli, id: string): Promise<void>;
  close(): Promise<void>;
}

/** It ends with its input, and so with sandpact. */
const OUTSIDE_RELAY = `
const net = require("node:net");
process.stdin.on("close", () => process.exit()).resume();
const server = net.createServer({ allowHalfOpen: true }, (guest) => {
  const proxy = net.connect({ path: process.argv[1], allowHalfOpen: true });
  guest.on("error", () => proxy.destroy()).pipe(proxy).on("error", () => guest.destroy()).pipe(guest);
});
server.maxConnections = 256;
server.listen(Number(process.argv[2]), "127.0.0.1", () => console.log("listening"));`;

export async function openEgress(folder: string, targets: readonly Target[]): Promise<Egress> {
  // Which host user a container's user is depends on the engine, so the socket is open to all and
  // its folder to nobody else. Only the socket is mounted.
  mkdirSync(join(folder, "p"), { mode: 0o700 });
  const socketPath = join(folder, "p", "sock");
  const flag = mountFlag("bind", { source: socketPath, target: GUEST_SOCKET }, "ro");
  const proxy = await startProxy({ socketPath, targets });
  let stopRelay: (() => Promise<unknown>) | undefined;
  return {
    flag,
    view: { guestPort: GUEST_PROXY_PORT, refusals: () => proxy.refusals() },
    async connect(cli, id) {
      chmodSync(socketPath, 0o666);
      // Run as another user, the relay outlives a command that is killed, and need start only once.
      const args = ["exec", `--user=${KEEPER}`, id, ...withRelay(["/bin/sh", "-c", ":"])];
      const { exitCode, stderr } = await cli.attempt(args, { cwd: folder });
      if (exitCode === 0) return;
      if (exitCode !== NO_RELAY) throw cli.failure(args, stderr || `exit code ${exitCode}`);
      stopRelay = await relayFromOutside(cli, id, socketPath);
      if (stopRelay) return;
      throw cli.failure(args, `${stderr} (or run sandpact as root, with nsenter installed)`);
    },
    async close() {
      await stopRelay?.();
      await proxy.close();
    },
  };
}

/** Listens in the container's network namespace. Gives what stops it, or nothing if it cannot. */
async function relayFromOutside(cli: Cli, id: string, socketPath: string) {
  const nsenter = findProgram("nsenter", cli.machine);
  const guest = `/proc/${(await inspectContainer(cli, id)).State.Pid}`;
  // A daemon in another PID namespace gives a number that means some other process here.
  if (!nsenter || !isSameFile(`${guest}/root${GUEST_SOCKET}`, socketPath)) return undefined;
  const node = [process.execPath, "-e", OUTSIDE_RELAY, socketPath, String(GUEST_PROXY_PORT)];
  const relay = spawn(nsenter, [`--net=${guest}/ns/net`, "--", ...node], {
    env: {},
    stdio: ["pipe", "pipe", "ignore"],
    detached: true,
  });
  const ended = new Promise<false>((resolve) => {
    relay.on("error", () => resolve(false)).on("close", () => resolve(false));
  });
  const listening = new Promise<true>((resolve) => relay.stdout.on("data", () => resolve(true)));
  if (!(await Promise.race([listening, ended]))) return undefined;
  return () => {
    relay.kill("SIGKILL");
    return ended;
  };
}

function isSameFile(first: string, second: string): boolean {
  try {
    const [a, b] = [statSync(first), statSync(second)];
    return a.dev === b.dev && a.ino === b.ino;
  } catch {
    return false;
  }
}
