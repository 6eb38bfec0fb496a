import { chmodSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ResolvedMount } from "../driver.js";

export interface HostUser {
  readonly uid: number;
  readonly gid: number;
}

const NOBODY = 65534;

/**
 * Who bwrap runs as when root starts it; undefined for anyone else, who stays themselves. Left as
 * root, the workload would own root's files in every folder that it sees.
 */
export function hostUser(mounts: readonly ResolvedMount[]): HostUser | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const writableFirst = mounts.toSorted(
    (a, b) => Number(b.mode === "rw") - Number(a.mode === "rw"),
  );
  const owner = writableFirst
    .map(({ realPath }) => statSync(realPath))
    .find(({ uid }) => uid !== 0);
  return { uid: owner?.uid ?? NOBODY, gid: owner?.gid || NOBODY };
}

export function canReach(path: string, user: HostUser): boolean {
  const folder = dirname(path);
  if (folder === path) return true;
  const { uid, mode } = statSync(folder);
  return (mode & (uid === user.uid ? 0o100 : 0o001)) !== 0 && canReach(folder, user);
}

const STAGE = "/mnt";
const STAGE_THEN_DROP = `
  PATH=/usr/sbin:/usr/bin:/sbin:/bin
  uid=$1 gid=$2; shift 2
  while [ "$1" != -- ]; do mount --rbind "$1" "$2" || exit; shift 2; done; shift
  exec setpriv --reuid "$uid" --regid "$gid" --clear-groups env -i "$@"`;

/**
 * For sources behind a folder that only root may enter, such as /root: a command prefix that shows
 * them at /mnt in a private mount namespace, and then becomes the user. It keeps its process id.
 */
export function stage(sources: readonly string[], runFolder: string, user: HostUser) {
  const folder = join(runFolder, "stage");
  mkdirSync(folder);
  chmodSync(folder, 0o711);
  const pairs = sources.flatMap((source, index) => {
    const mountPoint = join(folder, String(index));
    if (statSync(source).isDirectory()) mkdirSync(mountPoint);
    else writeFileSync(mountPoint, "");
    return [source, mountPoint];
  });
  const shell = ["sh", "-c", STAGE_THEN_DROP, "sh", String(user.uid), String(user.gid)];
  return {
    prefix: [
      "unshare",
      "--mount",
      "--propagation",
      "private",
      ...shell,
      ...pairs,
      folder,
      STAGE,
      "--",
    ],
    pathOf: (source: string) =>
      sources.includes(source) ? join(STAGE, String(sources.indexOf(source))) : source,
  };
}
