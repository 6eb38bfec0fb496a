import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  rmdirSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { codeOf } from "../../finding/error.js";
import { orEmpty } from "../../host/process.js";
import type { HitLimit } from "../driver.js";
import type { Spec } from "../spec.js";

const TOP = "/sys/fs/cgroup";
const CONTROLLERS = ["memory", "cpu", "pids"] as const;
const CPU_PERIOD_US = 100_000;
const REMOVAL_PATIENCE_MS = 10_000;

/** One folder of a sandbox's cgroup. Version 1 has one for each controller, and version 2 one for all. */
export interface CgroupFolder {
  readonly path: string;
  /** Where a guest expects to read it. */
  readonly guestPath: string;
  readonly controller: (typeof CONTROLLERS)[number] | "all";
}

/** Where this process may make a cgroup of that name. Empty if it may not. */
export function cgroupFolders(name: string): CgroupFolder[] {
  try {
    const own = new Map(
      readFileSync("/proc/self/cgroup", "utf8")
        .trim()
        .split("\n")
        .flatMap((line) => {
          const [, controllers = "", ...path] = line.split(":");
          return controllers.split(",").map((controller) => [controller, path.join(":")] as const);
        }),
    );
    const folders = own.has("memory") ? version1(own, name) : version2(own.get("") ?? "/", name);
    for (const { path } of folders) accessSync(dirname(path), constants.W_OK);
    return folders;
  } catch {
    return [];
  }
}

function version1(own: ReadonlyMap<string, string>, name: string): CgroupFolder[] {
  return CONTROLLERS.map((controller) => {
    const guestPath = join(TOP, controller);
    return { path: join(guestPath, own.get(controller) ?? "/", name), guestPath, controller };
  });
}

/** A version 2 cgroup that holds processes cannot limit its children, so ours stands beside it. */
function version2(own: string, name: string): CgroupFolder[] {
  const parent = join(TOP, dirname(own));
  const delegated = readFileSync(join(parent, "cgroup.subtree_control"), "utf8").split(/\s+/);
  const isUsable = CONTROLLERS.every((controller) => delegated.includes(controller));
  return isUsable ? [{ path: join(parent, name), guestPath: TOP, controller: "all" }] : [];
}

export function createCgroup(
  folders: readonly CgroupFolder[],
  { cpu, memoryMb, maxProcesses }: Spec["compute"],
): void {
  const [bytes, quota, pids] = [
    memoryMb * 2 ** 20,
    Math.round(cpu * CPU_PERIOD_US),
    maxProcesses ?? "max",
  ];
  const settings = {
    memory: { "memory.limit_in_bytes": bytes, "memory.memsw.limit_in_bytes": bytes },
    cpu: { "cpu.cfs_period_us": CPU_PERIOD_US, "cpu.cfs_quota_us": quota },
    pids: { "pids.max": pids },
    all: {
      "memory.max": bytes,
      "memory.swap.max": 0,
      "cpu.max": `${quota} ${CPU_PERIOD_US}`,
      "pids.max": pids,
    },
  };
  for (const { path, controller } of folders) {
    mkdirSync(path);
    for (const [file, value] of Object.entries(settings[controller])) {
      // A kernel that does not account for swap has no file for it.
      const isAbsentSwap = /memsw|swap/.test(file) && !existsSync(join(path, file));
      if (!isAbsentSwap) writeFileSync(join(path, file), String(value));
    }
  }
}

export function joinCgroup(folders: readonly CgroupFolder[], pid: number): void {
  for (const { path } of folders) writeFileSync(join(path, "cgroup.procs"), String(pid));
}

/** The kernel counts each process that it has killed for memory, and each that it has refused. */
export function cgroupLimitsHit(folders: readonly CgroupFolder[]): HitLimit[] {
  const shows = (file: string, count: RegExp) =>
    folders.some(({ path }) => count.test(orEmpty(() => readFileSync(join(path, file), "utf8"))));
  const hit: HitLimit[] = [];
  if (["memory.events", "memory.oom_control"].some((file) => shows(file, /^oom_kill [1-9]/m)))
    hit.push("memoryMb");
  if (shows("pids.events", /^max [1-9]/m)) hit.push("maxProcesses");
  return hit;
}

/** Kills whatever is still in the cgroup, and removes it. */
export async function removeCgroup(paths: readonly string[]): Promise<void> {
  const giveUpAt = Date.now() + REMOVAL_PATIENCE_MS;
  for (const path of paths) {
    while (!tryRemoving(path)) {
      if (Date.now() > giveUpAt) throw new Error(`the processes in ${path} do not end`);
      await delay(5);
    }
  }
}

function tryRemoving(path: string): boolean {
  try {
    // A process outside our view is listed as 0, which would mean our own process group.
    for (const pid of readFileSync(join(path, "cgroup.procs"), "utf8").match(/^[1-9]\d*$/gm) ??
      []) {
      process.kill(Number(pid), "SIGKILL");
    }
    rmdirSync(path);
    return true;
  } catch (error) {
    if (codeOf(error) === "EBUSY" || codeOf(error) === "ESRCH") return false;
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENODEV") return true;
    throw error;
  }
}
