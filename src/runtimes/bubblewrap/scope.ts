// systemd owns the cgroups of a machine that it runs, and lends out a part as a delegated scope.
import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import { findProgram } from "../../host/child.js";
import type { Machine } from "../driver.js";
import { START_TIMEOUT_MS } from "../support/bubblewrap/init.js";
import {
  CGROUP_TOP,
  type CgroupFolder,
  type Controller,
  cgroupsOf,
  controllersOf,
  isVersion1,
  joinCgroup,
  version2Folder,
} from "../support/cgroup.js";

/** The instance of systemd that serves this user. */
export interface Manager {
  readonly flag: "--system" | "--user";
  /** Those that it can delegate. */
  readonly controllers: readonly Controller[];
  /** All that its clients need. */
  readonly env: Readonly<Record<string, string>>;
}

/** Where a sandbox's cgroup is to be made. */
export interface CgroupPlace {
  readonly cgroup: readonly CgroupFolder[];
  /** Puts a process in the cgroup, or throws. */
  readonly confine: (pid: number) => void;
  readonly release: () => void;
}

const MANAGER_ON_BUS = [
  "org.freedesktop.systemd1",
  "/org/freedesktop/systemd1",
  "org.freedesktop.systemd1.Manager",
];

export const hasSystemd = () => existsSync("/run/systemd/system");

/** It goes by the user's id, since `su`, `sudo` and cron leave XDG_RUNTIME_DIR unset or wrong. */
export function findManager(): Manager | undefined {
  if (!hasSystemd() || isVersion1()) return undefined;
  const uid = process.getuid?.();
  if (uid === 0) return { flag: "--system", controllers: controllersOf(CGROUP_TOP), env: {} };
  const env = { XDG_RUNTIME_DIR: `/run/user/${uid}` };
  if (!existsSync(join(env.XDG_RUNTIME_DIR, "bus"))) return undefined;
  const folder = join(CGROUP_TOP, `user.slice/user-${uid}.slice/user@${uid}.service`);
  return { flag: "--user", controllers: controllersOf(folder), env };
}

/**
 * A scope lasts while it has a process. This one's is a `cat` that reads a pipe of ours, so the
 * cgroup and its counters outlive each bwrap, and systemd removes them however this process ends.
 */
export async function openScope(
  name: string,
  { flag, env }: Manager,
  machine: Machine,
): Promise<CgroupPlace> {
  const program = (name: string) => findProgram(name, machine) ?? join("/usr/bin", name);
  const unit = `${name}.scope`;
  const flags = [flag, "--scope", `--unit=${unit}`, "--property=Delegate=yes"];
  const keeper = spawn(
    program("systemd-run"),
    [...flags, "--collect", "--quiet", "--no-ask-password", program("cat")],
    // It is detached so that a Ctrl-C leaves the sandbox up for the capture.
    { env, cwd: "/", detached: true },
  );
  const release = () => void keeper.kill("SIGKILL");
  try {
    const pid = await started(keeper);
    const scope = join(CGROUP_TOP, cgroupsOf(pid).get("") ?? "");
    if (!scope.endsWith(`/${unit}`)) throw new Error(`systemd-run did not enter ${unit}`);
    // A cgroup that holds a process cannot hand its controllers on.
    mkdirSync(join(scope, "keeper"));
    writeFileSync(join(scope, "keeper/cgroup.procs"), String(pid));
    for (const controller of controllersOf(scope))
      writeFileSync(join(scope, "cgroup.subtree_control"), `+${controller}`);
    const cgroup = [version2Folder(scope, name)];
    if (flag === "--system") return { cgroup, release, confine: (pid) => joinCgroup(cgroup, pid) };

    // Only root may move a process out of a login session, so the user's manager has it done.
    const confine = (pid: number) => {
      const call = ["AttachProcessesToUnit", "ssau", unit, `/${name}`, "1", String(pid)];
      const { error, stderr } = spawnSync(
        program("busctl"),
        [flag, "call", ...MANAGER_ON_BUS, ...call],
        { env, cwd: "/", encoding: "utf8", timeout: START_TIMEOUT_MS },
      );
      if (cgroupsOf(pid).get("")?.endsWith(`/${unit}/${name}`)) return;
      const cause = printable(error?.message ?? stderr.trim());
      throw new SandpactError("provider", `systemd did not put the sandbox in ${unit}: ${cause}`);
    };
    return { cgroup, release, confine };
  } catch (error) {
    release();
    throw error;
  }
}

/** Its process id, once it echoes: systemd-run becomes `cat` only inside the scope. */
function started(keeper: ChildProcessWithoutNullStreams): Promise<number> {
  return new Promise((resolve, reject) => {
    let complaint = "";
    const fail = (cause: string) => {
      clearTimeout(timer);
      reject(new Error(cause));
    };
    const timer = setTimeout(fail, START_TIMEOUT_MS, "systemd-run did not answer in time");
    keeper.on("error", ({ message }) => fail(message));
    keeper.on("close", () => fail(complaint.trim() || "systemd-run failed"));
    keeper.stderr.on("data", (chunk) => {
      complaint += chunk;
    });
    keeper.stdin.on("error", () => {}).write("\n");
    keeper.stdout.once("data", () => {
      clearTimeout(timer);
      // An idle sandbox does not keep its program from exiting.
      for (const handle of [keeper, keeper.stdout as Socket, keeper.stderr as Socket])
        handle.unref();
      resolve(Number(keeper.pid));
    });
  });
}
