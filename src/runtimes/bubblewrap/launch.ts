import { spawnSync } from "node:child_process";
import { basename, join } from "node:path";
import { GUEST_PROXY_PORT, GUEST_SOCKET } from "../../egress/relay.js";
import { SandpactError } from "../../finding/error.js";
import type { CreateRequest, Diagnosis, Driver, Listed, Machine, Sandbox } from "../driver.js";
import { planBubblewrap } from "../support/bubblewrap-plan.js";
import { requireStart, START_TIMEOUT_MS } from "../support/bubblewrap-start.js";
import { type CgroupFolder, cgroupFolders, createCgroup, removeCgroup } from "../support/cgroup.js";
import { findProgram } from "../support/child.js";
import {
  createRunFolder,
  listRunFolders,
  readRunRecord,
  removeRunFolder,
} from "../support/run-folder.js";
import type { Invocation } from "./bwrap.js";
import { type Bind, mountBinds, ownBinds, systemBinds } from "./file-system.js";
import { canReach, type HostUser, hostUser, stage } from "./host-user.js";
import { BubblewrapSandbox } from "./sandbox.js";

const NOT_INSTALLED = "bwrap is not on the PATH; install the bubblewrap package";

export const driver: Driver = {
  diagnose,
  create,
  list: async (filter) => listRunFolders("bubblewrap", filter),
  destroy: ({ labels }: Listed) => removeRun(labels.run),
};

async function diagnose(machine: Machine): Promise<Diagnosis> {
  if (process.platform !== "linux") return { lacks: ["it runs only on Linux"], caveats: [] };
  const bwrap = findProgram("bwrap", machine);
  if (!bwrap) return { lacks: [NOT_INSTALLED], caveats: [] };
  const trial = [
    "--unshare-all",
    "--unshare-user",
    "--ro-bind",
    "/",
    "/",
    "--proc",
    "/proc",
    "/bin/sh",
    "-c",
    ":",
  ];
  const { status, stderr, error } = spawnSync(bwrap, trial, {
    env: {},
    cwd: "/",
    encoding: "utf8",
    timeout: START_TIMEOUT_MS,
    ...hostUser([]),
  });
  const hasCgroup = cgroupFolders("sandpact").length > 0;
  return {
    lacks:
      status === 0
        ? []
        : [
            `bwrap cannot make its namespaces (${error?.message ?? stderr.trim()}); allow unprivileged user namespaces`,
          ],
    caveats: hasCgroup
      ? []
      : ["this user may not make a cgroup, so CPU, memory and process limits are not applied"],
  };
}

async function create(request: CreateRequest, machine: Machine): Promise<Sandbox> {
  const { spec, labels } = request;
  const bwrap = findProgram("bwrap", machine);
  if (!bwrap) throw new SandpactError("provider", NOT_INSTALLED);
  const system = systemBinds(request, machine);
  const user = hostUser(request.mounts);
  const cgroup = cgroupFolders(`sandpact-${labels.run}`);
  const folder = createRunFolder("bubblewrap", labels, { cgroup: cgroup.map(({ path }) => path) });

  let proxy: Awaited<ReturnType<typeof import("../../egress/proxy.js").startProxy>> | undefined;
  const release = async () => {
    await proxy?.close();
    await removeRun(labels.run);
  };
  try {
    createCgroup(cgroup, spec.compute);
    const own = [...system, ...ownBinds(request, folder, user), ...cgroup.map(cgroupBind)];
    if (spec.egress.length > 0) {
      const socketPath = join(folder, "proxy.sock");
      const { startProxy } = await import("../../egress/proxy.js");
      proxy = await startProxy({ socketPath, targets: spec.egress, uid: user?.uid });
      own.push({ flag: "--ro-bind", source: socketPath, target: GUEST_SOCKET });
    }
    const { args, env } = planBubblewrap(spec).options;
    const sandbox = new BubblewrapSandbox({
      request,
      invocation: {
        args,
        cgroup,
        ...commandFor(bwrap, [...own, ...mountBinds(request)], folder, user),
      },
      env,
      ownMounts: own.map(({ target }) => target),
      proxy: proxy && { guestPort: GUEST_PROXY_PORT, refusals: proxy.refusals },
      release,
    });
    await requireStart(sandbox, request.signal);
    return sandbox;
  } catch (error) {
    await release();
    throw error;
  }
}

/** A guest sees its limits only if it sees its cgroup. */
function cgroupBind({ path, guestPath }: CgroupFolder): Bind {
  return { flag: "--ro-bind", source: path, target: guestPath };
}

function commandFor(
  bwrap: string,
  binds: readonly Bind[],
  folder: string,
  user: HostUser | undefined,
): Pick<Invocation, "command" | "user" | "fileSystem"> {
  const sources = binds
    .filter(({ flag }) => flag === "--bind" || flag === "--ro-bind")
    .map(({ source }) => source);
  const staged =
    user && !sources.every((source) => canReach(source, user))
      ? stage(sources, folder, user)
      : undefined;
  const flags = binds.flatMap(({ flag, source, target }) => [
    flag,
    staged?.pathOf(source) ?? source,
    target,
  ]);
  return {
    command: [...(staged?.prefix ?? []), bwrap],
    user: staged ? undefined : user,
    fileSystem: ["--proc", "/proc", "--dev", "/dev", ...flags, "--remount-ro", "/"],
  };
}

async function removeRun(run: string): Promise<void> {
  const recorded = readRunRecord(run)?.cgroup;
  const paths = (Array.isArray(recorded) ? recorded : []).map(String);
  await removeCgroup(paths.filter((path) => basename(path) === `sandpact-${run}`));
  removeRunFolder(run);
}
