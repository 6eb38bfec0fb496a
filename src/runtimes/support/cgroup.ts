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

export const CGROUP_TOP = "/sys/fs/cgroup";
export const CONTROLLERS = ["cpu", "memory", "pids"] as const;
export type Controller = (typeof CONTROLLERS)[number];

const CPU_PERIOD_US = 100_000;
const REMOVAL_PATIENCE_MS = 10_000;

/** One folder of a sandbox's cgroup. Version 1 has one for each controller, and version 2 one for all. */
export interface CgroupFolder {
  readonly path: string;
  /** Where a guest expects to read it. */
  readonly guestPath: string;
  readonly version: 1 | 2;
  readonly controllers: readonly Controller[];
}

const read = (...path: string[]) => orEmpty(() => readFileSync(join(...path), "utf8"));

/** A process's cgroup by version 1's controllers. Version 2's is under the empty name. */
export function cgroupsOf(pid: number | "self"): ReadonlyMap<string, string> {
  const lines = [...read(`/proc/${pid}/cgroup`).matchAll(/^\d+:([^:]*):(.*)$/gm)];
  return new Map(
    lines.flatMap(([, names = "", path = ""]) => names.split(",").map((name) => [name, path])),
  );
}

export const isVersion1 = () => CONTROLLERS.some((controller) => cgroupsOf("self").has(controller));

/** Those that a version 2 cgroup has, or else those that it hands on to its children. */
export function controllersOf(
  folder: string,
  list: "controllers" | "subtree_control" = "controllers",
): Controller[] {
  const names = read(folder, `cgroup.${list}`).split(/\s+/);
  return CONTROLLERS.filter((controller) => names.includes(controller));
}

/** Where this process may itself make a cgroup of that name, with each controller that it can have. */
export function cgroupFolders(name: string): CgroupFolder[] {
  const own = cgroupsOf("self");
  // A version 2 cgroup that holds processes cannot limit its children, so ours stands beside it.
  const folders = isVersion1()
    ? version1Folders(own, name)
    : [version2Folder(join(CGROUP_TOP, dirname(own.get("") ?? "/")), name)];
  return folders.filter(
    ({ path, controllers }) => controllers.length > 0 && isWritable(dirname(path)),
  );
}

function version1Folders(own: ReadonlyMap<string, string>, name: string): CgroupFolder[] {
  return CONTROLLERS.filter((controller) => own.has(controller)).map((controller) => {
    const guestPath = join(CGROUP_TOP, controller);
    const path = join(guestPath, own.get(controller) ?? "/", name);
    return { path, guestPath, version: 1, controllers: [controller] };
  });
}

export function version2Folder(parent: string, name: string): CgroupFolder {
  const controllers = controllersOf(parent, "subtree_control");
  return { path: join(parent, name), guestPath: CGROUP_TOP, version: 2, controllers };
}

function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

export function createCgroup(
  folders: readonly CgroupFolder[],
  { cpu, memoryMb, maxProcesses }: Spec["compute"],
): void {
  const [bytes, quota] = [memoryMb * 2 ** 20, Math.round(cpu * CPU_PERIOD_US)];
  const pids = { "pids.max": maxProcesses ?? "max" };
  const settings = {
    1: {
      cpu: { "cpu.cfs_period_us": CPU_PERIOD_US, "cpu.cfs_quota_us": quota },
      memory: { "memory.limit_in_bytes": bytes, "memory.memsw.limit_in_bytes": bytes },
      pids,
    },
    2: {
      cpu: { "cpu.max": `${quota} ${CPU_PERIOD_US}` },
      memory: { "memory.max": bytes, "memory.swap.max": 0 },
      pids,
    },
  };
  for (const { path, version, controllers } of folders) {
    mkdirSync(path);
    // The workload may run as the folder's owner, and a cgroup made inside would block its removal.
    if (version === 2) writeFileSync(join(path, "cgroup.max.descendants"), "0");
    const files = controllers.flatMap((name) => Object.entries(settings[version][name]));
    for (const [file, value] of files) {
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
    folders.some(({ path }) => count.test(read(path, file)));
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
