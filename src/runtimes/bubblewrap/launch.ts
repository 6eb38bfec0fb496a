import { existsSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename } from "node:path";
import { hostLines, needsLowPorts } from "../../egress/direct.js";
import type {
  Attached,
  CreateRequest,
  Driver,
  HitLimit,
  Instance,
  Listed,
  Machine,
} from "../driver.js";
import { type Bind, ownBinds } from "../support/bubblewrap/binds.js";
import { BASE_ENV, type BubblewrapOptions, rootFileSystem } from "../support/bubblewrap/plan.js";
import { ATTACHED_SECONDS, BubblewrapSandbox } from "../support/bubblewrap/sandbox.js";
import { cgroupLimitsHit, createCgroup, removeCgroup } from "../support/cgroup.js";
import {
  createRunFolder,
  listRunFolders,
  readRunRecord,
  removeRunFolder,
  runFolder,
} from "../support/run-folder.js";
import { type Invocation, killProcessesOf, startBwrap } from "./bwrap.js";
import { bwrapOf, diagnose } from "./diagnose.js";
import { findPerl, makeOwnFiles, makeOwnLinks, mountBinds, systemOf } from "./file-system.js";
import { canReach, hostUser } from "./host-user.js";
import { openLimits } from "./limits.js";

const TMPFS = 0x01021994;

/** What a run's record keeps, so that another process can start a sandbox over its files. */
type Recipe = Pick<Invocation, "args" | "capabilities" | "user" | "system" | "own">;

export const driver: Driver<BubblewrapOptions> = {
  diagnose,
  create,
  attach,
  list: async (filter) => listRunFolders("bubblewrap", filter),
  async destroy({ labels }) {
    killProcessesOf(labels.run);
    await removeRun(labels.run);
  },
};

async function create(
  request: CreateRequest<BubblewrapOptions>,
  machine: Machine,
): Promise<Instance> {
  const { plan, spec, labels, signal } = request;
  const { run } = labels;
  const { args, env } = plan.options;
  const bwrap = bwrapOf(machine);
  const system = systemOf(request, machine);
  const user = hostUser(request.mounts);
  const files = ownBinds(runFolder(run), Boolean(rootFileSystem(spec)));
  const recipe: Recipe = { args, capabilities: spec.capabilities, user, system, own: files };
  const limits = await openLimits(`sandpact-${run}`, spec.compute, machine);
  const { cgroup, confine } = limits;
  const cgroupPaths = cgroup.map(({ path }) => path);

  const readOnly = (source: string, target: string): Bind => ({
    flag: "--ro-bind",
    source,
    target,
  });
  const own = [
    ...files,
    // A guest sees its limits only if it sees its cgroup.
    ...cgroup.map(({ path, guestPath }) => readOnly(path, guestPath)),
  ];
  const perl = needsLowPorts(spec) ? findPerl(machine) : undefined;
  const lowPortsBy = perl && (!user || canReach(perl, user)) ? perl : undefined;
  let mounts = mountBinds(request);
  const lifetimeSeconds = spec.compute.timeoutSeconds;
  const sandbox = new BubblewrapSandbox({
    run,
    env,
    lifetimeSeconds,
    start: async () => startBwrap({ ...recipe, bwrap, run, own, mounts, confine, lowPortsBy }),
  });
  const destroy = () =>
    sandbox
      .close()
      .then(() => removeRun(run))
      .finally(limits.release);
  try {
    createRunFolder("bubblewrap", labels, { cgroup: cgroupPaths, recipe, path: env.PATH });
    createCgroup(cgroup, spec.compute);
    makeOwnFiles(runFolder(run), user, hostLines(spec));
    makeOwnLinks(runFolder(run), user, request);
    await sandbox.requireStart(signal);
  } catch (error) {
    await destroy();
    throw error;
  }

  let hit: HitLimit[] = [];
  const limitsHit = async () => (hit = [...new Set([...hit, ...cgroupLimitsHit(cgroup)])]);
  return {
    id: `sandpact-${run}`,
    labels,
    // The probes then concede a limit that is missing, and still find the others held.
    sizedBy: limits.notes.length === 0 ? "cgroup" : "nothing",
    notes: limits.notes,
    ownMounts: [...system.binds, ...own].map(({ target }) => target),
    spawn: sandbox.spawn,
    loopback: sandbox.loopback,
    inspect: async () => ({ lifetimeSeconds }),
    limitsHit,
    async stopAll() {
      await sandbox.stopAll();
      // Files in a tmpfs stay charged to the cgroup that wrote them, and a new one starts empty.
      if (statfsSync(tmpdir()).type === TMPFS && readRunRecord(run)) {
        await limitsHit();
        await removeCgroup(cgroupPaths);
        createCgroup(cgroup, spec.compute);
      }
      // A workload can wreck the place of a mount. Its work can be saved without any of them.
      if (mounts.length > 0)
        await sandbox.requireStart().catch(() => {
          mounts = [];
        });
    },
    destroy,
  };
}

async function attach(listed: Listed, machine: Machine): Promise<Attached | undefined> {
  const { run } = listed.labels;
  const { recipe, path } = (readRunRecord(run) ?? {}) as { recipe?: Recipe; path?: string };
  if (!recipe || !path || !recipe.own.every(({ source }) => existsSync(source))) return undefined;
  const bwrap = bwrapOf(machine);
  killProcessesOf(run);
  const { spawn, stopAll, close } = new BubblewrapSandbox({
    run,
    env: { ...BASE_ENV, PATH: path },
    lifetimeSeconds: ATTACHED_SECONDS,
    start: async () => startBwrap({ ...recipe, bwrap, run, mounts: [] }),
  });
  return { spawn, stopAll, destroy: () => close().then(() => removeRun(run)) };
}

async function removeRun(run: string): Promise<void> {
  const recorded = readRunRecord(run)?.cgroup;
  const paths = (Array.isArray(recorded) ? recorded : []).map(String);
  await removeCgroup(paths.filter((path) => basename(path) === `sandpact-${run}`));
  removeRunFolder(run);
}
