import { spawn } from "node:child_process";
import type { Duplex } from "node:stream";
import { SandpactError } from "../../finding/error.js";
import type { ExecRequest, ExecResult } from "../driver.js";
import { hiddenArguments } from "../support/bubblewrap-start.js";
import { type CgroupFolder, joinCgroup } from "../support/cgroup.js";
import { supervise } from "../support/child.js";
import type { HostUser } from "./host-user.js";

export interface Invocation {
  /** Ends with bwrap's path. */
  readonly command: readonly string[];
  readonly user?: HostUser;
  readonly args: readonly string[];
  readonly fileSystem: readonly string[];
  readonly cgroup: readonly CgroupFolder[];
}

const [ARGS_FD, STATUS_FD] = [3, 4];
const LONGEST_COMPLAINT = 1000;

/** Runs one command in new namespaces. Throws if bwrap itself fails, which no exit code could tell. */
export async function runBwrap(invocation: Invocation, request: ExecRequest): Promise<ExecResult> {
  const [program = "", ...prefix] = invocation.command;
  // The shell gives a missing program its usual 127.
  const command = ["/bin/sh", "-c", 'exec "$@"', "sh", ...request.argv];
  const flags = [
    ...invocation.args,
    "--json-status-fd",
    String(STATUS_FD),
    "--args",
    String(ARGS_FD),
  ];
  const hidden = hiddenArguments(request.env, invocation.fileSystem);

  // PID 1 of the sandbox is bwrap, and shows its environment to the workload, so it gets none.
  const child = spawn(program, [...prefix, ...flags, "--", ...command], {
    env: {},
    cwd: "/",
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe", "pipe"],
    ...invocation.user,
  });
  let [status, complaint, wasKilled] = ["", "", false];
  child.stdio[STATUS_FD]?.on("data", (chunk) => {
    status += chunk;
    if (wasKilled) killInit(status);
  });
  child.stderr.on("data", (chunk) => {
    if (complaint.length < LONGEST_COMPLAINT) complaint += chunk;
  });
  const kill = () => {
    wasKilled = true;
    if (child.pid && child.exitCode === null && child.signalCode === null) killNow(-child.pid);
    killInit(status);
  };
  const finished = supervise(child, request, kill);

  // bwrap waits for these, which gives the time to put it in its cgroup. They keep values out of
  // its command line, and end with the file system: without all of them, nothing can run.
  const args = (child.stdio[ARGS_FD] as Duplex | null)?.on("error", () => {});
  try {
    if (child.pid && !wasKilled) joinCgroup(invocation.cgroup, child.pid);
    args?.end(hidden);
  } catch (error) {
    kill();
    await finished;
    throw error;
  }

  const result = await finished;
  if (status.includes('"exit-code"') || wasKilled || child.signalCode) return result;
  throw new SandpactError(
    "provider",
    `bubblewrap cannot start the sandbox: ${complaint.trim().slice(0, LONGEST_COMPLAINT)}`,
  );
}

/** In its first moments PID 1 has left bwrap's process group, and is not yet tied to bwrap's life. */
function killInit(status: string): void {
  const pid = /"child-pid": (\d+)\D/.exec(status)?.[1];
  if (pid && !status.includes('"exit-code"')) killNow(Number(pid));
}

function killNow(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended by itself.
  }
}
