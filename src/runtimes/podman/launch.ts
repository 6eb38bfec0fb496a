import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { orEmpty } from "../../host/process.js";
import type { Cli } from "../support/engine/cli.js";
import { engineDriver } from "../support/engine/launch.js";
import { mountFlag } from "../support/engine/mounts.js";
import { forbidsUserNamespaces } from "../support/engine/plan.js";
import { planning } from "./plan.js";
import { withoutUserNamespaces } from "./seccomp.js";

const HOSTS = "/etc/hosts";
const HIGHEST_ULIMIT = 2 ** 20;
const CONTROLLERS = { cpu: "cpu", memory: "memory", process: "pids" };

interface Host {
  readonly serviceIsRemote: boolean;
  readonly cgroupVersion: string;
  readonly cgroupControllers: readonly string[] | null;
  readonly security: { readonly rootless: boolean; readonly seccompProfilePath?: string };
}

async function hostOf(cli: Cli): Promise<Host> {
  return JSON.parse(await cli.call(["info", "--format=json"])).host;
}

/** With `--no-hosts` alone, `localhost` would not resolve. */
function hostsFlag(folder: string): string {
  const source = join(folder, "hosts");
  writeFileSync(source, "127.0.0.1 localhost\n::1 localhost\n");
  chmodSync(source, 0o644);
  return mountFlag("bind", { source, target: HOSTS }, "ro");
}

/**
 * Root's defaults can be above the hard limits, and then no container starts. Podman also lowers
 * its own process limit to the kernel's highest process id.
 */
function ulimitFlags(): string[] {
  const limits = readFileSync("/proc/self/limits", "utf8");
  const hard = (row: string) =>
    Number(new RegExp(`^Max ${row} +\\S+ +(\\d+)`, "m").exec(limits)?.[1] ?? Infinity);
  const pidMax = Number(readFileSync("/proc/sys/kernel/pid_max", "utf8"));
  return Object.entries({
    nofile: Math.min(hard("open files"), HIGHEST_ULIMIT),
    nproc: Math.min(hard("processes"), pidMax, HIGHEST_ULIMIT),
  }).map(([name, limit]) => `--ulimit=${name}=${limit}:${limit}`);
}

function seccompFlag(usualProfile: string | undefined, folder: string): string {
  if (!usualProfile?.startsWith("/")) {
    throw new SandpactError(
      "provider",
      "runtimeOptions.userNamespaces is false, which needs Podman's seccomp profile as a file on this machine; set seccomp_profile in containers.conf",
    );
  }
  const path = join(folder, "seccomp.json");
  const usual = JSON.parse(readFileSync(usualProfile, "utf8"));
  writeFileSync(path, JSON.stringify(withoutUserNamespaces(usual)));
  return `--security-opt=seccomp=${path}`;
}

/** Podman 4 takes `size` for a disk quota, so a tmpfs is sized in pages. Named ids stop its chown. */
function volumeOptions(tmpfsKib?: number): string[] {
  if (!tmpfsKib) return ["o=uid=0,gid=0"];
  const maps = orEmpty(() => readFileSync("/proc/self/smaps", "utf8"));
  const pages = Math.floor(tmpfsKib / Number(/^KernelPageSize: +(\d+)/m.exec(maps)?.[1] ?? 4));
  return ["type=tmpfs", "device=tmpfs", `o=nr_blocks=${pages},mode=1777,nosuid,nodev,uid=0,gid=0`];
}

export const driver = engineDriver({
  name: "podman",
  planning,
  removeFlags: ["--time=0"],
  deadlineFlags: (seconds) => [`--timeout=${seconds}`],
  volumeOptions,
  labelTemplate: (label) => `{{index .Labels "${label}"}}`,
  lifetimeSeconds: ({ Config }) => Config.Timeout || undefined,
  isRemote: async (cli) => (await hostOf(cli)).serviceIsRemote,

  async launchFlags({ spec, folder, cli }) {
    const { serviceIsRemote, security } = await hostOf(cli);
    const profile = serviceIsRemote ? undefined : security.seccompProfilePath;
    const seccomp = forbidsUserNamespaces(spec) ? [seccompFlag(profile, folder)] : [];
    if (serviceIsRemote) return [];
    const hasOwnHosts = spec.mounts.some(({ guestPath }) =>
      `${HOSTS}/`.startsWith(`${guestPath}/`),
    );
    // Rootless, the caller would be the container's root, and its user could not write to a mount.
    const keepsId = security.rootless && spec.mounts.length > 0 && !spec.root;
    return [
      ...seccomp,
      ...(hasOwnHosts ? [] : [hostsFlag(folder)]),
      ...(security.rootless ? [] : ulimitFlags()),
      ...(keepsId ? ["--userns=keep-id"] : []),
    ];
  },

  async ignoredLimits(cli) {
    const { cgroupVersion, cgroupControllers, security } = await hostOf(cli);
    const usable = security.rootless && cgroupVersion === "v1" ? [] : (cgroupControllers ?? []);
    return Object.entries(CONTROLLERS).flatMap(([limit, name]) =>
      usable.includes(name) ? [] : limit,
    );
  },
});
