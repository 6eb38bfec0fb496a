import type { BuildContext } from "../../../registry/build-context.js";
import { builtName, type NamedImage } from "../../../registry/image.js";
import {
  type EnforcementTable,
  enforced,
  type Plan,
  type Runtime,
  unbounded,
} from "../../runtime.js";
import { builtFrom, type Spec } from "../../spec.js";
import { type LocalOptions, localEnforcement, localOptions, OWN_MACHINE } from "../local-plan.js";
import type { EnginePlanning } from "./engine.js";

const DEFAULT_IMAGE = "debian:stable-slim";
const ON_DISK = "with no diskMb only the engine's free disk space bounds /tmp and the home folder";

export const HOME = "/home/sandbox";
export const HOST_NAME = "sandbox";
export const SCRATCH_FOLDERS = ["/tmp", HOME];

/** PID 1 has a user of its own, so that the workload cannot trace it or write to its memory. */
export const KEEPER_ID = 65533;
export const KEEPER = `${KEEPER_ID}:${KEEPER_ID}`;

/** Docker gives a command no capability unless PID 1 is root. A group of its own guards it as well. */
export const keeperOf = ({ root, capabilities }: Spec): string =>
  root && capabilities.length > 0 ? `0:${KEEPER_ID}` : KEEPER;

/**
 * The kernel drops a signal sent to PID 1 from inside unless it has a handler, and `sleep` has none.
 * Ignoring SIGCHLD, where `env` can, has the kernel reap the orphans that `sleep` would not.
 */
export const KEEPER_SCRIPT =
  'env --ignore-signal=CHLD true 2>/dev/null && exec env --ignore-signal=CHLD sleep "$0"; exec sleep "$0"';

export const keeperCommand = (seconds: number): string[] => ["-c", KEEPER_SCRIPT, String(seconds)];

export const ACCEPTS: Runtime["accepts"] = {
  cpu: { test: (cpu) => cpu >= 0.01, description: "at least 0.01" },
  memoryMb: { test: (mb) => mb >= 6, description: "at least 6" },
};

/** A folder that outlives its container. With no size, it is on the engine's disk. */
export interface Volume {
  readonly containerPath: string;
  readonly tmpfsKib?: number;
}

/** `ENGINE run FLAGS IMAGE COMMAND`. The driver adds a name, labels, the volumes and the mounts. */
export interface RunOptions extends LocalOptions {
  readonly flags: readonly string[];
  readonly image: string;
  readonly command: readonly string[];
  readonly volumes: readonly Volume[];
}

export function planContainer(spec: Spec, engine: EnginePlanning): Plan<RunOptions> {
  const image = imageName(spec.image);
  const common = enforcementOf(spec, image);
  return {
    options: {
      flags: [...commonFlags(spec), ...engine.flags(spec)],
      image,
      command: keeperCommand(spec.compute.timeoutSeconds),
      volumes: scratchVolumes(spec),
      ...localOptions(spec),
    },
    enforcement: {
      ...common,
      ...(!spec.compute.diskMb && {
        memory: enforced(`${common.memory.reason}; files do not count, and ${ON_DISK}`),
        disk: unbounded(ON_DISK),
      }),
      capabilities: enforced(`${common.capabilities.reason}; ${engine.userNamespaces(spec)}`),
      timeout: engine.timeout,
    },
    price: OWN_MACHINE,
  };
}

export const forbidsUserNamespaces = ({ options }: Spec): boolean =>
  options?.userNamespaces === false;

/** The seconds in a container's arguments, if they are the planned command. */
export function sleepSeconds([, script, seconds]: readonly string[] = []): number | undefined {
  return script === KEEPER_SCRIPT ? Number(seconds) : undefined;
}

/** No engine pulls from `localhost/`, so nobody else can supply an image of this name. */
export const builtImage = (context: BuildContext): string =>
  `localhost/${builtName(context, context.digest, ":")}`;

/** A digest decides alone, and a field wins over the same part of `source`. */
export function imageName(image: NamedImage | undefined): string {
  if (!image) return DEFAULT_IMAGE;
  const [tagged = "", digestInSource] = image.source.split("@");
  const repository = tagged.replace(/:[^:/]*$/, "");
  const digest = image.digest ?? digestInSource;
  if (digest) return `${repository}@${digest}`;
  return image.tag ? `${repository}:${image.tag}` : tagged;
}

function commonFlags(spec: Spec): string[] {
  return [
    "--detach",
    "--pull=never",
    "--network=none",
    `--hostname=${HOST_NAME}`,
    `--user=${keeperOf(spec)}`,
    ...confiningFlags(spec),
    "--entrypoint=/bin/sh",
    "--workdir=/",
    "--init=false",
    "--no-healthcheck",
    "--log-driver=none",
  ];
}

/** What holds a container to the spec's capabilities and sizes. */
export function confiningFlags({ compute, capabilities }: Spec): string[] {
  return [
    "--ipc=private",
    "--cap-drop=ALL",
    ...capabilities.map((name) => `--cap-add=${name}`),
    "--security-opt=no-new-privileges",
    `--cpus=${Number(compute.cpu.toFixed(5))}`,
    `--memory=${compute.memoryMb}m`,
    `--memory-swap=${compute.memoryMb}m`,
    ...(compute.maxProcesses ? [`--pids-limit=${compute.maxProcesses}`] : []),
    "--read-only",
  ];
}

export function scratchVolumes({ compute: { diskMb }, mounts }: Spec): Volume[] {
  const size = diskMb ? { tmpfsKib: (diskMb * 1024) / SCRATCH_FOLDERS.length } : {};
  return SCRATCH_FOLDERS.filter((path) => !mounts.some(({ guestPath }) => guestPath === path)).map(
    (containerPath) => ({ containerPath, ...size }),
  );
}

export function enforcementOf(spec: Spec, image: string): Omit<EnforcementTable, "timeout"> {
  const byCgroup = (limit: string) =>
    enforced(`${limit}; an engine with no cgroups ignores it, which boot tests`);
  return {
    ...localEnforcement(spec),
    secrets: enforced("no host variable is passed; declared slots are passed with a command"),
    image: enforced(
      `boots ${image} read-only, without its entrypoint, volumes or health check${builtFrom(spec)}`,
    ),
    cpu: byCgroup("a cgroup quota"),
    memory: byCgroup("a cgroup limit, with no swap"),
    processes: byCgroup("a cgroup limit on processes and threads"),
    disk: enforced(
      "/tmp and the home folder hold half each, and count as memory; /dev and writable mounts are not counted",
    ),
    capabilities: enforced(
      spec.capabilities.length > 0
        ? "all are dropped and the granted ones added back, which take effect only for root; no program can gain more"
        : "all are dropped, and no program can gain any",
    ),
    root: enforced(
      spec.root ? "commands run as root" : "commands run as an ordinary user who cannot gain root",
    ),
  };
}
