import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Ask } from "../support/engine/engine.js";
import { engineDriver } from "../support/engine/launch.js";
import { mountFlag } from "../support/engine/mounts.js";
import { planning } from "./plan.js";

const HOSTS = "/etc/hosts";
const HIGHEST_ULIMIT = 2 ** 20;
const CONTROLLERS = { cpu: "cpu", memory: "memory", process: "pids" };

interface Host {
  readonly serviceIsRemote: boolean;
  readonly cgroupVersion: string;
  readonly cgroupControllers: readonly string[] | null;
  readonly security: { readonly rootless: boolean };
}

async function hostOf(ask: Ask): Promise<Host> {
  return JSON.parse(await ask(["info", "--format=json"])).host;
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

export const driver = engineDriver({
  name: "podman",
  planning,
  removeFlags: ["--time=0"],
  labelTemplate: (label) => `{{index .Labels "${label}"}}`,
  lifetimeSeconds: ({ Config }) => Config.Timeout || undefined,
  isRemote: async (ask) => (await hostOf(ask)).serviceIsRemote,

  async launchFlags({ spec, folder, ask }) {
    const { serviceIsRemote, security } = await hostOf(ask);
    if (serviceIsRemote) return [];
    const hasOwnHosts = spec.mounts.some(({ guestPath }) =>
      `${HOSTS}/`.startsWith(`${guestPath}/`),
    );
    // Rootless, the caller would be the container's root, and its user could not write to a mount.
    const keepsId = security.rootless && spec.mounts.length > 0 && !spec.root;
    return [
      ...(hasOwnHosts ? [] : [hostsFlag(folder)]),
      ...(security.rootless ? [] : ulimitFlags()),
      ...(keepsId ? ["--userns=keep-id"] : []),
    ];
  },

  async ignoredLimits(ask) {
    const { cgroupVersion, cgroupControllers, security } = await hostOf(ask);
    const usable = security.rootless && cgroupVersion === "v1" ? [] : (cgroupControllers ?? []);
    return Object.entries(CONTROLLERS).flatMap(([limit, name]) =>
      usable.includes(name) ? [] : limit,
    );
  },
});
