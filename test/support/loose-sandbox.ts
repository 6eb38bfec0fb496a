import { execFileSync, spawn, spawnSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { findProgram, runChild } from "../../src/host/child.js";
import type { Inspection, Sandbox } from "../../src/runtimes/driver.js";
import { folderWith } from "./files.js";

const BWRAP = findProgram("bwrap", process);
const BUSYBOX = findProgram("busybox", process);
const words = (text: string) => text.split(" ");

export const LACKS_BWRAP =
  BWRAP && spawnSync(BWRAP, words("--unshare-all --ro-bind / / --proc /proc true")).status === 0
    ? undefined
    : "bubblewrap is not installed, or may not make namespaces";

export const LACKS_BUSYBOX =
  BUSYBOX && spawnSync("ldd", [BUSYBOX]).status !== 0 ? undefined : "there is no static busybox";

/** The bwrap arguments that make a root file system. */
export const IMAGES = {
  host: () =>
    ["/usr", "/bin", "/sbin", "/lib", "/lib64"].flatMap((path) => ["--ro-bind-try", path, path]),
  busybox: () => ["--ro-bind", join(busyboxRoot(), "bin"), "/bin"],
};

/** A root file system with nothing but busybox. */
export function busyboxRoot(): string {
  const root = folderWith();
  const bin = join(root, "bin");
  mkdirSync(bin);
  copyFileSync(BUSYBOX ?? "", join(bin, "busybox"));
  const applets = execFileSync(join(bin, "busybox"), ["--list"], { encoding: "utf8" });
  for (const applet of applets.trim().split("\n"))
    if (applet !== "busybox") symlinkSync("busybox", join(bin, applet));
  return root;
}

export interface Looseness {
  /** More bwrap arguments. A later one overrides an earlier one. */
  readonly args?: readonly string[];
  /** bwrap's own environment, which only PID 1 keeps. */
  readonly initEnv?: Record<string, string>;
  /** Whether it forgets the variables that come with a command. */
  readonly dropsEnv?: boolean;
  readonly leavesRootWritable?: boolean;
  readonly hasWritableImage?: boolean;
  readonly inspection?: Inspection;
  readonly sizedBy?: Sandbox["sizedBy"];
}

/** A real sandbox that is closed, but for the faults that a driver would refuse to make. */
export function looseSandbox(image: readonly string[], looseness: Looseness = {}): Sandbox {
  const { args = [], initEnv = {}, dropsEnv, sizedBy = "nothing" } = looseness;
  const { inspection = { lifetimeSeconds: 120 } } = looseness;
  const sealing = looseness.leavesRootWritable ? [] : ["--remount-ro", "/"];
  const closed = words(
    "--unshare-all --unshare-user --uid 1000 --gid 1000 --cap-drop ALL --die-with-parent " +
      "--clearenv --setenv PATH /opt/tools:/usr/bin:/bin --proc /proc --remount-ro /proc " +
      "--dev /dev --tmpfs /tmp",
  );
  return {
    id: "loose",
    labels: { run: "run", owner: "owner", process: "0", template: "loose" },
    sizedBy,
    hasWritableImage: looseness.hasWritableImage,
    ownMounts: words("/usr /bin /sbin /lib /lib64 /opt/tools /sys/fs/cgroup"),
    exec({ argv, env = {}, ...request }) {
      const variables = dropsEnv
        ? []
        : Object.entries(env).flatMap((pair) => ["--setenv", ...pair]);
      const all = [...closed, ...image, ...variables, ...args, ...sealing, ...argv];
      const child = spawn(BWRAP ?? "bwrap", all, { env: initEnv, detached: true });
      // The whole group: killed alone in its first moments, bwrap leaves its child waiting for ever.
      return runChild(child, request, () => child.pid && process.kill(-child.pid, "SIGKILL"));
    },
    inspect: async () => inspection,
    // Each command has namespaces of its own, which end with it.
    destroy: async () => {},
  };
}

/** A folder of shell programs. */
export function programs(bodies: Record<string, string>): string {
  const files = Object.entries(bodies).map(([name, body]) => [name, `#!/bin/sh\n${body}\n`]);
  const folder = folderWith(Object.fromEntries(files));
  for (const name of Object.keys(bodies)) chmodSync(join(folder, name), 0o755);
  return folder;
}
