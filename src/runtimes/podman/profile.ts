import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { labelFlags, partName } from "../support/engine/containers.js";
import type { Launch } from "../support/engine/engine.js";
import { mountFlag } from "../support/engine/mounts.js";
import { withoutUserNamespaces } from "./seccomp.js";

const FILE = "seccomp.json";

const tightened = (usual: string) => JSON.stringify(withoutUserNamespaces(JSON.parse(usual)));

/** Puts a seccomp profile that refuses user namespaces where Podman can read it, and gives its path. */
export async function placeProfile(launch: Launch, flags: readonly string[]): Promise<string> {
  const { host, folder } = launch;
  const usual = host.seccompProfile;
  if (!usual?.startsWith("/")) {
    throw new SandpactError(
      "provider",
      "runtimeOptions.userNamespaces is false, which needs Podman's seccomp profile as a file; set seccomp_profile in containers.conf",
    );
  }
  if (host.isRemote) return placeInVolume(launch, usual, flags);
  writeFileSync(join(folder, FILE), tightened(readFileSync(usual, "utf8")));
  return join(folder, FILE);
}

/** The service reads both files on its own machine, where only a container can reach them for us. */
async function placeInVolume(launch: Launch, usual: string, flags: readonly string[]) {
  const { cli, labels, image } = launch;
  const volume = partName(labels.run, "seccomp");
  const shell = (mount: string, script: string, stdin?: string) =>
    cli.call(
      [
        ...["run", "--rm", "--interactive", `--name=${volume}`, ...labelFlags(labels)],
        ...["--pull=never", "--network=none", "--user=0:0", "--cap-drop=ALL", "--read-only"],
        ...[...flags, mount, "--entrypoint=/bin/sh", image, "-c", script],
      ],
      { stdin },
    );
  const read = mountFlag("bind", { source: usual, target: `/${FILE}` }, "ro");
  const profile = tightened(await shell(read, `cat /${FILE}`));
  if ((await cli.attempt(["volume", "exists", volume])).exitCode !== 0)
    await cli.call(["volume", "create", ...labelFlags(labels), volume]);
  await shell(`--volume=${volume}:/profile:nocopy`, `cat >/profile/${FILE}`, profile);
  const [place] = await cli.lines(["volume", "inspect", "--format={{.Mountpoint}}", volume]);
  return `${place}/${FILE}`;
}
