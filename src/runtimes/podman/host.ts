import { readFileSync } from "node:fs";
import { orEmpty } from "../../host/process.js";
import type { Cli } from "../support/engine/cli.js";
import { DELEGATE_CURE, type Engine, type Host, type Limit } from "../support/engine/engine.js";
import { KEEPER_ID } from "../support/engine/plan.js";

const CONTROLLERS: [Limit, string][] = [
  ["cpu", "cpu"],
  ["memory", "memory"],
  ["process", "pids"],
];

const SUBIDS =
  "your user has too few subordinate ids: run `sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $USER`, or another range that /etc/subuid leaves free, and then `podman system migrate`";

export const CURES: Engine["cures"] = [
  [
    /new[ug]idmap.*not found/,
    "newuidmap is missing: install the package uidmap, or on Fedora shadow-utils",
  ],
  [/sub[ug]id/, SUBIDS],
  [
    /user namespaces are not enabled|cannot clone|cannot re-exec/,
    "your user may not create user namespaces: run `sudo sysctl user.max_user_namespaces=15000`, and on Debian also set kernel.unprivileged_userns_clone=1",
  ],
  [
    /\.sock.*permission denied/,
    "you may not use that Podman socket: run `systemctl --user start podman.socket`, and point CONTAINER_HOST at your own",
  ],
  [
    /connect/i,
    "no Podman service answers: run `podman machine start`, after `podman machine init` the first time, or correct CONTAINER_HOST or `podman system connection default`",
  ],
];

type IdMap = readonly { readonly container_id: number; readonly size: number }[] | null;

/** The part of `podman info` that is read. */
export interface Info {
  readonly version: { readonly Version: string };
  readonly host: {
    readonly serviceIsRemote: boolean;
    readonly cgroupVersion: string;
    readonly cgroupManager: string;
    readonly cgroupControllers: readonly string[] | null;
    readonly idMappings?: { readonly uidmap: IdMap; readonly gidmap: IdMap };
    readonly security: {
      readonly rootless: boolean;
      readonly selinuxEnabled?: boolean;
      readonly seccompProfilePath?: string;
    };
  };
}

export async function describe(cli: Cli): Promise<Host> {
  const uid = process.getuid?.();
  const manager = `/sys/fs/cgroup/user.slice/user-${uid}.slice/user@${uid}.service`;
  const delegated = orEmpty(() => readFileSync(`${manager}/cgroup.controllers`, "utf8"));
  return hostFrom(JSON.parse(await cli.call(["info", "--format=json"])), delegated);
}

/** `delegated` is what systemd gives this user's manager on this machine, if that can be read. */
export function hostFrom({ version, host }: Info, delegated: string): Host {
  const { rootless, selinuxEnabled = false, seccompProfilePath } = host.security;
  const holdsKeeper = (map: IdMap) =>
    map?.some((ids) => ids.container_id + ids.size > KEEPER_ID) ?? true;
  const hasIds = Object.values(host.idMappings ?? {}).every(holdsKeeper);
  const [usable, cure] = controllersOf(host, delegated);
  return {
    isRemote: host.serviceIsRemote,
    isRootless: rootless,
    hasSelinux: selinuxEnabled,
    seccompProfile: seccompProfilePath,
    lacks: [
      ...(Number.parseInt(version.Version, 10) < 4
        ? [`Podman ${version.Version} is too old: install version 4 or newer`]
        : []),
      ...(rootless && !hasIds ? [SUBIDS] : []),
    ],
    unbound: {
      limits: CONTROLLERS.flatMap(([limit, name]) => (usable.includes(name) ? [] : limit)),
      cure,
    },
  };
}

/** The controllers that a container gets, and how to get the others. */
function controllersOf(host: Info["host"], delegated: string): [readonly string[], string] {
  const listed = host.cgroupControllers ?? [];
  if (!host.security.rootless)
    return [listed, "the engine has no cgroup for them; enable their controllers on its machine"];
  if (host.cgroupVersion === "v1")
    return [[], "rootless Podman needs cgroup v2; boot with `systemd.unified_cgroup_hierarchy=1`"];
  if (host.cgroupManager !== "systemd") {
    return [
      [],
      "rootless Podman needs a systemd user session; install dbus-user-session, run `sudo loginctl enable-linger $USER`, and log in again",
    ];
  }
  // Podman lists those of its caller's cgroup, but the user's manager makes the container's.
  const ofManager = host.serviceIsRemote ? null : delegated.match(/\S+/g);
  return [ofManager ?? listed, DELEGATE_CURE];
}
