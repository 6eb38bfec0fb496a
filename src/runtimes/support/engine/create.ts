import { GUEST_SOCKET, PROXY_ENV } from "../../../egress/relay.js";
import { SandpactError } from "../../../finding/error.js";
import type { CreateRequest, Inspection, Sandbox } from "../../driver.js";
import { toProviderLabels } from "../../labels.js";
import type { Spec } from "../../spec.js";
import { createRunFolder, removeRunFolder } from "../run-folder.js";
import type { Cli } from "./cli.js";
import { containerName, inspectContainer, removeContainer } from "./containers.js";
import { type Egress, openEgress } from "./egress.js";
import type { Engine } from "./engine.js";
import { execIn } from "./exec.js";
import { obtainImage } from "./image.js";
import { hostMountFlag } from "./mounts.js";
import { HOME, planContainer, SCRATCH_FOLDERS } from "./plan.js";

export const ENGINE_MOUNTS = [
  ...["/proc", "/sys", "/dev", "/run/.containerenv", GUEST_SOCKET],
  ...["/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/passwd", "/etc/group"],
];

export async function createContainer(
  engine: Engine,
  cli: Cli,
  { spec, labels, mounts, signal }: CreateRequest,
): Promise<Sandbox> {
  const id = containerName(labels.run);
  const { flags, image, command } = planContainer(spec, engine.planning).options;
  const mountFlags = mounts.map(hostMountFlag);
  if ((mounts.length > 0 || spec.egress.length > 0) && (await engine.isRemote(cli.ask))) {
    throw new SandpactError(
      "provider",
      `${engine.name} runs on another machine, and mounts and egress need it on this one`,
    );
  }
  const covered = [...SCRATCH_FOLDERS, ...mounts.map(({ guestPath }) => guestPath)];
  const volumes = (await obtainImage(cli, image, signal)).filter((path) => !covered.includes(path));
  signal.throwIfAborted();

  const folder = createRunFolder(engine.name, labels);
  let egress: Egress | undefined;
  const destroy = async () => {
    await egress?.close();
    egress = undefined;
    await removeContainer(engine, cli, { id, labels });
    removeRunFolder(labels.run);
  };
  try {
    if (spec.egress.length > 0) egress = await openEgress(folder, spec.egress);
    const added = [
      `--name=${id}`,
      ...Object.entries(toProviderLabels(labels)).map(
        ([name, value]) => `--label=${name}=${value}`,
      ),
      ...(await engine.launchFlags({ spec, folder, volumes, ask: cli.ask })),
      ...mountFlags,
      ...(egress ? [egress.flag] : []),
    ];
    await cli.call(["run", ...flags, ...added, image, ...command], {
      cwd: folder,
      ignoreOutput: true,
    });
    await egress?.connect(cli, id);
  } catch (error) {
    // The first failure is the one to tell. The caller's sweep reports whatever is left.
    await destroy().catch(() => {});
    throw error;
  }

  const env = { HOME, ...spec.env, ...(egress && PROXY_ENV) };
  return {
    id,
    labels,
    sizedBy: "cgroup",
    ownMounts: [...ENGINE_MOUNTS, ...SCRATCH_FOLDERS, ...volumes],
    proxy: egress?.view,
    exec: (request) => execIn({ cli, id, folder, env, user: userOf(spec), workdir: HOME }, request),
    inspect: () => inspect(engine, cli, id),
    destroy,
  };
}

/** The caller's own ids, so that a mount's files keep their owner. Root is replaced. */
function userOf({ root }: Spec): string {
  return root ? "0:0" : `${process.getuid?.() || 1000}:${process.getgid?.() || 1000}`;
}

export async function inspect(engine: Engine, cli: Cli, id: string): Promise<Inspection> {
  const container = await inspectContainer(cli, id);
  const { NanoCpus, Memory } = container.HostConfig;
  return {
    lifetimeSeconds: engine.lifetimeSeconds(container),
    cpu: NanoCpus ? NanoCpus / 1e9 : undefined,
    memoryMb: Memory ? Memory / 2 ** 20 : undefined,
  };
}
