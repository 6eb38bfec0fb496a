import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../../src/host/child.js";
import { driver as docker } from "../../src/runtimes/docker/launch.js";
import { driver as podman } from "../../src/runtimes/podman/launch.js";
import { execute } from "./cli.js";
import { folderWith } from "./files.js";

/** Both are local, so neither is ever pulled. The Debian one has perl and no curl. */
export const IMAGES = {
  busybox: process.env.SANDPACT_TEST_BUSYBOX_IMAGE ?? "",
  debian: process.env.SANDPACT_TEST_DEBIAN_IMAGE ?? "",
};

/** An engine is used only once `.ci/engines` has set up a private one, never the developer's own. */
function lackOf(name: string): string | undefined {
  const images = Object.values(IMAGES);
  if (images.includes("")) return "there are no test engines; source .ci/engines as root";
  const { status } = spawnSync(name, ["image", "inspect", ...images], { stdio: "ignore" });
  return status === 0 ? undefined : `${name} does not answer, or lacks ${images.join(" or ")}`;
}

export const ENGINES = [
  { name: "docker", driver: docker, lack: lackOf("docker") },
  { name: "podman", driver: podman, lack: lackOf("podman") },
] as const;

export async function isRunning(engine: string, container: string): Promise<boolean> {
  const { code, stdout, stderr } = await execute(engine, ["ps", "--format={{.Names}}"]);
  if (code !== 0) throw new Error(stderr);
  return stdout.split("\n").includes(container);
}

/** Puts a script in front of the real CLI, which it knows as `$real` and which runs after it. */
export function interceptCli(name: string, script: string) {
  const real = findProgram(name, { env: process.env });
  const folder = folderWith({ [name]: `#!/bin/sh\nreal=${real}\n${script}\nexec "$real" "$@"` });
  chmodSync(join(folder, name), 0o755);
  return { folder, env: { PATH: `${folder}:${process.env.PATH}` } };
}
