import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { execute } from "./cli.js";
import { IMAGES } from "./engines.js";
import type { Network } from "./network.js";

const ADDRESS = "tcp://127.0.0.1:2375";

/** Its own files are in memory, and it lives until its input closes, as does all that it started. */
const MACHINE = `cd /; tmp=$1 checkout=$2 shared=$3 mirrored=$4 serve=$5
mount -t tmpfs -o mode=755 far /run
mkdir /run/shared /run/secret && echo subscription >/run/secret/key
mount --bind "$shared" /run/shared
mount -t tmpfs far "$checkout"
mount -t tmpfs far "$tmp"
mkdir -p "$shared" "$mirrored" && mount --bind /run/shared "$shared"
echo /run/secret:/run/secrets >/run/mounts.conf
echo '{}' >/run/daemon.json
printf '[engine]\\nruntime = "runc"\\ncgroup_manager = "cgroupfs"\\nlock_type = "file"\\n' >/run/containers.conf
CONTAINERS_CONF=/run/containers.conf $serve >/run/log 2>&1 &
read -r _`;

const SERVE = {
  docker: `dockerd --config-file /run/daemon.json --host ${ADDRESS} --tls=false --data-root /run/data --bridge=none --iptables=false --ip-forward=false --ip-masq=false`,
  podman: `podman --root /run/data --runroot /run/state --default-mounts-file=/run/mounts.conf system service --time=0 ${ADDRESS}`,
};

/**
 * An engine as in a laptop's VM: it is reached over TCP, on the near machine's loopback, and sees neither
 * the temporary folder nor the checkout. Podman's has a mounts.conf, as Fedora does.
 */
export async function startFarEngine(name: keyof typeof SERVE, network: Network) {
  const folder = mkdtempSync(join(tmpdir(), "sandpact-far-"));
  chmodSync(folder, 0o755);
  const [shared, mirrored] = [
    mkdtempSync(join(folder, "shared")),
    mkdtempSync(join(folder, "own")),
  ];
  for (const each of [shared, mirrored]) chmodSync(each, 0o777);
  const apart = [
    "unshare",
    "--mount",
    "--pid",
    "--kill-child",
    "--mount-proc",
    "sh",
    "-ec",
    MACHINE,
  ];
  const [program = "", ...args] = [...network.onNear("/"), ...apart, "sh"];
  const machine = spawn(
    program,
    [...args, tmpdir(), process.cwd(), shared, mirrored, SERVE[name]],
    {
      env: { PATH: `${process.env.PATH}:/usr/sbin` },
      stdio: ["pipe", "ignore", "inherit"],
    },
  );
  const ended = once(machine, "close");
  const env = { DOCKER_HOST: ADDRESS, CONTAINER_HOST: ADDRESS };
  const call = (...words: string[]) =>
    network.run([name, ...words], { env: { ...process.env, ...env } });

  const archive = join(folder, "image.tar");
  await execute(name, ["save", `--output=${archive}`, IMAGES.busybox]);
  await vi.waitFor(
    async () => expect(await call("load", `--input=${archive}`)).toMatchObject({ code: 0 }),
    { timeout: 60_000, interval: 500 },
  );
  return {
    env,
    call,
    /** A folder that both machines have, and a path where each has a folder of its own. */
    ...{ shared, mirrored },
    async stop() {
      machine.stdin.end();
      await ended;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
