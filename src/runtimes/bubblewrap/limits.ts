import { existsSync, readFileSync } from "node:fs";
import { messageOf } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import { orEmpty } from "../../host/process.js";
import type { Machine } from "../driver.js";
import type { Spec } from "../spec.js";
import {
  CGROUP_TOP,
  type CgroupFolder,
  CONTROLLERS,
  type Controller,
  cgroupFolders,
  controllersOf,
  isVersion1,
  joinCgroup,
} from "../support/cgroup.js";
import { type LimitFacts, unboundLimits } from "./cures.js";
import { type CgroupPlace, findManager, hasSystemd, type Manager, openScope } from "./scope.js";

export interface Limits extends CgroupPlace {
  /** Names those that do not bind, with the cure. Empty if all do. */
  readonly notes: readonly string[];
}

const CONTAINER_MARKS = ["/.dockerenv", "/run/.containerenv", "/var/run/secrets/kubernetes.io"];

/** systemd counts WSL as a container, though its user has the whole kernel. */
export const isInContainer = () =>
  CONTAINER_MARKS.some((path) => existsSync(path)) ||
  /^(?!wsl)./.test(orEmpty(() => readFileSync("/run/systemd/container", "utf8")));

const controllersIn = (cgroup: readonly CgroupFolder[]) =>
  cgroup.flatMap(({ controllers }) => controllers);

/** A scope comes first, since systemd may take a controller from a cgroup made behind its back. */
function managerOver(own: readonly CgroupFolder[]): Manager | undefined {
  const manager = findManager();
  const isWorthAsking =
    manager && manager.controllers.length >= Math.max(1, controllersIn(own).length);
  return isWorthAsking ? manager : undefined;
}

/** Finds the place that can keep the most of a sandbox's limits. */
export async function openLimits(
  name: string,
  { maxProcesses }: Spec["compute"],
  machine: Machine,
): Promise<Limits> {
  const wanted = CONTROLLERS.filter((each) => each !== "pids" || maxProcesses !== undefined);
  const own = cgroupFolders(name);
  const manager = managerOver(own);
  let place: CgroupPlace = { cgroup: own, confine: (pid) => joinCgroup(own, pid), release() {} };
  let refusal: string | undefined;
  try {
    if (manager) place = await openScope(name, manager, machine);
  } catch (error) {
    refusal = printable(messageOf(error));
  }
  return { ...place, notes: notesOn(wanted, controllersIn(place.cgroup), refusal) };
}

/** The notes that a sandbox with every limit would get. It starts nothing. */
export function limitCaveats(): string[] {
  const own = cgroupFolders("sandpact");
  return notesOn(CONTROLLERS, managerOver(own)?.controllers ?? controllersIn(own));
}

function notesOn(wanted: readonly Controller[], had: readonly Controller[], refusal?: string) {
  const missing = wanted.filter((controller) => !had.includes(controller));
  if (missing.length === 0) return [];
  const facts: LimitFacts = {
    uid: process.getuid?.() ?? 0,
    isInContainer: isInContainer(),
    hasSystemd: hasSystemd(),
    hasManager: Boolean(findManager()),
    version: isVersion1() ? 1 : 2,
    ofKernel: controllersOf(CGROUP_TOP),
    refusal,
  };
  return [unboundLimits(missing, facts)];
}
