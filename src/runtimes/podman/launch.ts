import { existsSync, readFileSync } from "node:fs";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import { orEmpty } from "../../host/process.js";
import type { BuildContext } from "../../registry/build-context.js";
import type { Host, Launch } from "../support/engine/engine.js";
import { engineDriver } from "../support/engine/launch.js";
import { mountFlag } from "../support/engine/mounts.js";
import { forbidsUserNamespaces } from "../support/engine/plan.js";
import { CURES, describe } from "./host.js";
import { planning } from "./plan.js";
import { placeProfile } from "./profile.js";

const HIGHEST_ULIMIT = 2 ** 20;
const OWN_LIMITS = "/proc/self/limits";
const SUBSCRIPTIONS = "/run/secrets";

/** Podman would fill it with a copy of what it covers. */
const emptyFolderFlag = (target: string) => `${mountFlag("tmpfs", { target }, "ro")},notmpcopyup`;

/**
 * The mounts.conf of Fedora, RHEL and a Podman machine puts the host's subscriptions in every container.
 * A remote client has no flag against that, but Podman leaves out a mount whose place is taken.
 */
function noDefaultMounts({ host, spec }: Launch): string[] {
  if (!host.isRemote) return ["--default-mounts-file=/dev/null"];
  const isUsed = spec.mounts.some(
    ({ guestPath }) => guestPath === "/run" || `${guestPath}/`.startsWith(`${SUBSCRIPTIONS}/`),
  );
  return isUsed ? [] : [emptyFolderFlag(SUBSCRIPTIONS)];
}

/** Rootless, the engine's user would be the container's root, and ours could not write to a mount. */
function keepIdFlags({ host, spec, user }: Launch): string[] {
  if (!host.isRootless || spec.mounts.length === 0 || spec.root) return [];
  return [`--userns=keep-id${host.isRemote ? `:uid=${user.uid},gid=${user.gid}` : ""}`];
}

/**
 * Root's defaults can be above the hard limits, and then no container starts. Podman also lowers
 * its own process limit to the kernel's highest process id.
 */
function ulimitFlags(): string[] {
  if (!existsSync(OWN_LIMITS)) return [];
  const limits = readFileSync(OWN_LIMITS, "utf8");
  const hard = (row: string) =>
    Number(new RegExp(`^Max ${row} +\\S+ +(\\d+)`, "m").exec(limits)?.[1] ?? Infinity);
  const pidMax = Number(readFileSync("/proc/sys/kernel/pid_max", "utf8"));
  return Object.entries({
    nofile: Math.min(hard("open files"), HIGHEST_ULIMIT),
    nproc: Math.min(hard("processes"), pidMax, HIGHEST_ULIMIT),
  }).map(([name, limit]) => `--ulimit=${name}=${limit}:${limit}`);
}

/** Podman 4 takes `size` for a disk quota, so a tmpfs is sized in pages. Named ids stop its chown. */
function volumeOptions(tmpfsKib?: number): string[] {
  if (!tmpfsKib) return ["o=uid=0,gid=0"];
  // A remote Podman is taken to have this machine's page size. Larger pages there give more room.
  const maps = orEmpty(() => readFileSync("/proc/self/smaps", "utf8"));
  const pages = Math.floor(tmpfsKib / Number(/^KernelPageSize: +(\d+)/m.exec(maps)?.[1] ?? 4));
  return ["type=tmpfs", "device=tmpfs", `o=nr_blocks=${pages},mode=1777,nosuid,nodev,uid=0,gid=0`];
}

function buildFlags(host: Host, { dockerfile }: BuildContext): string[] {
  if (dockerfile.path.endsWith(".in")) {
    throw new SandpactError(
      "usage",
      `Podman would pass ${quote(dockerfile.path)} through the C preprocessor, which can include any file of this machine; give it a name that does not end in .in`,
    );
  }
  return [
    "--http-proxy=false",
    // In its own format it ignores SHELL, and its cache is a nameless image for each step.
    "--format=docker",
    "--layers=false",
    ...(host.isRemote ? [] : ["--default-mounts-file=/dev/null"]),
    ...(host.isRootless ? [] : ulimitFlags()),
  ];
}

export const driver = engineDriver({
  name: "podman",
  planning,
  removeFlags: ["--time=0"],
  deadlineFlags: (seconds) => [`--timeout=${seconds}`],
  volumeOptions,
  labelTemplate: (label) => `{{index .Labels "${label}"}}`,
  lifetimeSeconds: ({ Config }) => Config.Timeout || undefined,
  howToInstall:
    "install it: `sudo apt install podman`, `sudo dnf install podman`, or on a Mac `brew install podman`",
  cures: CURES,
  describe,
  emptyFolderFlag,
  needsHosts: true,
  buildFlags,
  buildsInCli: ({ isRemote }) => !isRemote,

  async launchFlags(launch) {
    const ulimits = launch.host.isRootless ? [] : ulimitFlags();
    const seccomp = forbidsUserNamespaces(launch.spec)
      ? [`--security-opt=seccomp=${await placeProfile(launch, ulimits)}`]
      : [];
    return [...seccomp, ...ulimits, ...noDefaultMounts(launch), ...keepIdFlags(launch)];
  },
});
