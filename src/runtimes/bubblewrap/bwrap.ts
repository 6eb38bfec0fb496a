import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { machine } from "node:os";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import lowPortsScript from "../../../guest/low-ports.pl?raw";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import { orEmpty } from "../../host/process.js";
import { type Bind, bindFlags } from "../support/bubblewrap/binds.js";
import { initArguments, initName, type Transport } from "../support/bubblewrap/init.js";
import { FILTERED_MACHINES, seccompFilter } from "../support/bubblewrap/seccomp.js";
import { runFolder } from "../support/run-folder.js";
import type { System } from "./file-system.js";
import { type HostUser, startAs } from "./host-user.js";

export interface Invocation {
  readonly bwrap: string;
  readonly run: string;
  readonly args: readonly string[];
  readonly capabilities: readonly string[];
  readonly user?: HostUser;
  readonly system: System;
  /** Its home, /tmp and the like. */
  readonly own: readonly Bind[];
  readonly mounts: readonly Bind[];
  /** The host's perl, if the sandbox needs the ports below 1024. */
  readonly lowPortsBy?: string;
  /** Puts a process under the sandbox's limits, or throws. */
  readonly confine?: (pid: number) => void;
}

const [ARGS_FD, SECCOMP_FD] = [3, 4];

export const hasSeccomp = () => FILTERED_MACHINES.test(machine());

export function startBwrap(invocation: Invocation): Transport {
  const { bwrap, run, args, capabilities, system, own, mounts, confine, lowPortsBy } = invocation;
  // An earlier command could have locked its home, or put a link in the place of a mount that lies
  // in a writable one.
  for (const name of ["home", "tmp"]) chmodSync(join(runFolder(run), name), 0o700);
  const moved = mounts.find(
    ({ flag, source }) => flag !== "--symlink" && realpathSync(source) !== source,
  );
  if (moved) throw new SandpactError("provider", `the mount on ${moved.target} has become a link`);

  const all = [...system.binds, ...own, ...mounts];
  const { prefix, user, binds } = startAs(invocation.user, all, runFolder(run));
  const options = [
    ...args,
    ...(hasSeccomp() ? ["--seccomp", String(SECCOMP_FD)] : []),
    ...["--proc", "/proc", "--dev", "/dev"],
    ...bindFlags(binds.slice(0, system.binds.length)),
    ...system.covers.flatMap((path) => ["--tmpfs", path]),
    ...system.covers.flatMap((path) => ["--remount-ro", path]),
    ...bindFlags(binds.slice(system.binds.length)),
    ...["--remount-ro", "/"],
  ];
  const opener = lowPortsBy ? [lowPortsBy, "-e", lowPortsScript] : [];
  const [program = "", ...rest] = [...prefix, ...opener, bwrap, "--args", String(ARGS_FD), "--"];
  // It is detached so that a Ctrl-C leaves the sandbox up for the capture.
  const child = spawn(program, [...rest, ...system.perl, ...initArguments(run)], {
    env: {},
    cwd: "/",
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe", ...(hasSeccomp() ? (["pipe"] as const) : [])],
    ...user,
  }) as ChildProcessWithoutNullStreams;
  const send = (descriptor: number, bytes: string | Buffer) =>
    (child.stdio[descriptor] as Duplex | undefined)?.on("error", () => {}).end(bytes);
  const kill = () => {
    killProcessesOf(run);
    for (const stream of child.stdio) stream?.destroy();
  };

  // bwrap waits for its options, which gives the time to put it in its cgroup. If they never come,
  // it has no file system and can run nothing.
  try {
    if (child.pid) confine?.(child.pid);
  } catch (error) {
    kill();
    throw error;
  }
  send(SECCOMP_FD, seccompFilter(capabilities));
  send(ARGS_FD, `${options.join("\0")}\0`);
  const failure = (complaint: string) =>
    new SandpactError("provider", `bubblewrap cannot start the sandbox: ${printable(complaint)}`);
  return { child, kill, failure };
}

/**
 * Kills each bwrap that has the run's name among its arguments, and its child, the sandbox's PID 1.
 * This also finds a child that was orphaned before it was tied to bwrap's life, and waits for ever.
 */
export function killProcessesOf(run: string): void {
  const read = (pid: string, file: string) =>
    orEmpty(() => readFileSync(`/proc/${pid}/${file}`, "latin1"));
  const all = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const named = all.filter((pid) => read(pid, "cmdline").split("\0").includes(initName(run)));
  if (named.length === 0) return;
  const parentOf = (pid: string) => /^PPid:\t(\d+)/m.exec(read(pid, "status"))?.[1] ?? "";
  for (const pid of [...all.filter((pid) => named.includes(parentOf(pid))), ...named]) {
    try {
      process.kill(Number(pid), "SIGKILL");
    } catch {
      // It has ended by itself.
    }
  }
}
