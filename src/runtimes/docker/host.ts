import type { Cli } from "../support/engine/cli.js";
import { DELEGATE_CURE, type Engine, type Host, type Limit } from "../support/engine/engine.js";

const LIMITS: [Limit, keyof Info][] = [
  ["cpu", "CpuCfsQuota"],
  ["memory", "MemoryLimit"],
  ["swap", "SwapLimit"],
  ["process", "PidsLimit"],
];

interface Info {
  readonly OSType?: string;
  readonly SecurityOptions?: readonly string[] | null;
  readonly CgroupVersion?: string;
  readonly CpuCfsQuota?: boolean;
  readonly MemoryLimit?: boolean;
  readonly SwapLimit?: boolean;
  readonly PidsLimit?: boolean;
}

export const CURES: Engine["cures"] = [
  [
    /permission denied.*(?:socket|\.sock)|\.sock.*permission denied/i,
    "you may not use Docker's socket: run `sudo usermod -aG docker $USER` and log in again, which gives you root's power over this machine, or use rootless Docker or Podman",
  ],
  [
    /context .*(?:not found|does not exist)/i,
    "the Docker context is gone: choose one of `docker context ls` with `docker context use`",
  ],
  [/\.colima\b|\/colima\//, "Colima is not running: run `colima start`"],
  [
    /\.docker\/(?:run|desktop)\/|dockerDesktop/,
    "Docker Desktop is not running: open it, or run `docker desktop start`",
  ],
  [
    /\/run\/user\/\d+\/docker\.sock/,
    "rootless Docker is not running: run `systemctl --user start docker`",
  ],
  [
    /unix:\/\/\/(?:var\/)?run\/docker\.sock/,
    "the Docker daemon is not running: run `sudo systemctl start docker`, or on a Mac open Docker Desktop or run `colima start`",
  ],
  [/connect/i, "no daemon answers: start it, or correct DOCKER_HOST or `docker context use`"],
];

export async function describe(cli: Cli): Promise<Host> {
  // With a format, `info` succeeds though the daemon is down.
  await cli.call(["version"]);
  const [printed, address] = await Promise.all([
    cli.call(["info", "--format={{json .}}"]),
    cli.call(["context", "inspect", "--format={{.Endpoints.docker.Host}}"]),
  ]);
  const info: Info = JSON.parse(printed);
  const security = info.SecurityOptions ?? [];
  const isRootless = security.includes("name=rootless");
  return {
    isRemote: !/^(unix|npipe):/.test(address),
    isRootless,
    hasSelinux: security.includes("name=selinux"),
    seccompProfile: /name=seccomp,profile=(\S+)/.exec(security.join(" "))?.[1],
    lacks:
      info.OSType === "windows"
        ? ["Docker runs Windows containers: switch it to Linux containers"]
        : [],
    unbound: {
      limits: LIMITS.flatMap(([limit, key]) => (info[key] === false ? limit : [])),
      cure:
        isRootless && info.CgroupVersion === "2"
          ? DELEGATE_CURE
          : "the daemon has no cgroup for them; boot its machine with `systemd.unified_cgroup_hierarchy=1 cgroup_enable=memory swapaccount=1`",
    },
  };
}
