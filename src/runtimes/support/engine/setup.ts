import { statSync } from "node:fs";
import { posix } from "node:path";
import setupScript from "../../../../guest/engine-setup.sh?raw";
import type { ResolvedMount } from "../../driver.js";
import type { User } from "./engine.js";
import { HOME, HOST_NAME, type Volume } from "./plan.js";

/** Whoever the engine makes the owner of a new volume, this lets root change it. */
export const SETUP_FLAGS = [
  ...["--detach=false", "--rm", "--user=0:0"],
  ...["CHOWN", "DAC_OVERRIDE", "FOWNER"].map((name) => `--cap-add=${name}`),
];

interface Setup {
  readonly user: User;
  readonly volumes: readonly Volume[];
  readonly mounts: readonly ResolvedMount[];
  readonly hasOwnEtc: boolean;
  /** More lines for /etc/hosts, if the engine leaves that file to us. */
  readonly hostLines?: string;
}

/** The shell's arguments for guest/engine-setup.sh. */
export function setupCommand({ user, volumes, mounts, hasOwnEtc, hostLines }: Setup): string[] {
  const steps = [
    ...volumes.flatMap(({ containerPath, tmpfsKib }) =>
      tmpfsKib ? [] : `scratch:${containerPath}`,
    ),
    // Left to the engine, these would be root's.
    ...mounts
      .flatMap(({ guestPath }) => scratchParents(guestPath, volumes))
      .map((at) => `owned:${at}`),
    ...(hasOwnEtc ? [`user:${HOME}`, ...mounts.flatMap(mountPointInEtc)] : []),
    ...(hasOwnEtc && hostLines !== undefined ? [`hosts:${HOST_NAME}\n${hostLines}`] : []),
  ];
  return ["-c", setupScript, "sh", `${user.uid}`, `${user.gid}`, ...new Set(steps)];
}

function scratchParents(guestPath: string, volumes: readonly Volume[]): string[] {
  const parent = posix.resolve("/", guestPath, "..");
  return volumes.some(({ containerPath }) => parent.startsWith(`${containerPath}/`))
    ? [...scratchParents(parent, volumes), parent]
    : [];
}

/** The engine cannot make one in a read-only volume. */
function mountPointInEtc({ guestPath, realPath }: ResolvedMount): string[] {
  const point = posix.resolve("/", guestPath);
  if (!point.startsWith("/etc/")) return [];
  return [`${statSync(realPath).isDirectory() ? "folder" : "file"}:${point}`];
}
