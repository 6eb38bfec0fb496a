import { spawn } from "node:child_process";
import { chmodSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import relayScript from "../../../../guest/engine-relay.cjs?raw";
import { GUEST_PROXY_PORT, GUEST_SOCKET, NO_RELAY, withRelay } from "../../../egress/relay.js";
import { findProgram } from "../../../host/child.js";
import type { ProxyEndpoint } from "../../driver.js";
import type { Cli } from "./cli.js";
import { inspectContainer } from "./containers.js";
import { mountFlag } from "./mounts.js";
import { KEEPER } from "./plan.js";

const socketIn = (folder: string) => join(folder, "p", "sock");

/** Puts the proxy on a socket in the run's folder, and gives the flag that mounts it. */
export async function offerProxy(proxy: ProxyEndpoint, folder: string): Promise<string> {
  // Which host user a container's user is depends on the engine, so the socket is open to all and
  // its folder to nobody else. Only the socket is mounted.
  mkdirSync(join(folder, "p"), { mode: 0o700 });
  const source = socketIn(folder);
  await proxy.listen(source);
  chmodSync(source, 0o666);
  return mountFlag("bind", { source, target: GUEST_SOCKET }, "ro");
}

export type StopRelay = () => Promise<unknown>;

/** Makes the proxy reachable on the container's loopback. A relay inside ends with the container. */
export async function startRelay(
  cli: Cli,
  id: string,
  folder: string,
): Promise<StopRelay | undefined> {
  // Run as another user, the relay outlives a command that is killed, and need start only once.
  const args = ["exec", `--user=${KEEPER}`, id, ...withRelay(["/bin/sh", "-c", ":"])];
  const { exitCode, stderr } = await cli.attempt(args, { cwd: folder });
  if (exitCode === 0) return undefined;
  if (exitCode !== NO_RELAY) throw cli.failure(args, stderr || `exit code ${exitCode}`);
  const stop = await relayFromOutside(cli, id, socketIn(folder));
  if (stop) return stop;
  throw cli.failure(args, `${stderr} (or run sandpact as root, with nsenter installed)`);
}

/** Listens in the container's network namespace. Gives what stops it, or nothing if it cannot. */
async function relayFromOutside(cli: Cli, id: string, socketPath: string) {
  const nsenter = findProgram("nsenter", cli.machine);
  const guest = `/proc/${(await inspectContainer(cli, id)).State.Pid}`;
  // A daemon in another PID namespace gives a number that means some other process here.
  if (!nsenter || !isSameFile(`${guest}/root${GUEST_SOCKET}`, socketPath)) return undefined;
  const node = [process.execPath, "-e", relayScript, socketPath, String(GUEST_PROXY_PORT)];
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
