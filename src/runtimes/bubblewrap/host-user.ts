import { createHash } from "node:crypto";
import { chmodSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import stageScript from "../../../guest/stage.sh?raw";
import { isWithin } from "../../source/tree.js";
import type { Bind, Shown } from "../support/bubblewrap/binds.js";

export interface HostUser {
  readonly uid: number;
  readonly gid: number;
}

const NOBODY = 65534;

/**
 * Who bwrap runs as when root starts it; undefined for anyone else, who stays themselves. Left as
 * root, the workload would own root's files in every folder that it sees.
 */
export function hostUser(mounts: Shown["mounts"]): HostUser | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const writableFirst = mounts.toSorted(
    (a, b) => Number(b.mode === "rw") - Number(a.mode === "rw"),
  );
  const owner = writableFirst
    .map(({ realPath, tool }) => ({ ...statSync(realPath), tool }))
    // A tool that anyone may read is no reason to become its owner.
    .find(({ uid, mode, tool }) => uid !== 0 && !(tool && mode & 0o004));
  return { uid: owner?.uid ?? NOBODY, gid: owner?.gid || NOBODY };
}

export function canReach(path: string, user: HostUser): boolean {
  const folder = dirname(path);
  if (folder === path) return true;
  const { uid, mode } = statSync(folder);
  return (mode & (uid === user.uid ? 0o100 : 0o001)) !== 0 && canReach(folder, user);
}

const STAGE = "/mnt";

/**
 * How root starts bwrap as the user. Sources behind a folder that only root may enter, such as
 * /root, are first shown at /mnt in a private mount namespace. The process keeps its id.
 */
export function startAs(user: HostUser | undefined, binds: readonly Bind[], runFolder: string) {
  const sources = binds.flatMap(({ flag, source }) => (flag.endsWith("bind") ? source : []));
  const closed = user ? sources.filter((source) => !canReach(source, user)) : [];
  if (!user || closed.length === 0) return { prefix: [], user, binds };

  const staged = sources.filter((source) => closed.includes(source) || isWithin(source, STAGE));
  const folder = join(runFolder, "stage");
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o711);
  // The same name at each start, so that a later one needs no room on the disk.
  const nameOf = (source: string) => createHash("sha256").update(source).digest("hex");
  const pairs = staged.flatMap((source) => {
    const mountPoint = join(folder, nameOf(source));
    if (statSync(source).isDirectory()) mkdirSync(mountPoint, { recursive: true });
    else writeFileSync(mountPoint, "");
    return [source, mountPoint];
  });
  const shell = ["/bin/sh", "-c", stageScript, "sh", String(user.uid), String(user.gid)];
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
    binds: binds.map((bind) =>
      bind.flag.endsWith("bind") && staged.includes(bind.source)
        ? { ...bind, source: join(STAGE, nameOf(bind.source)) }
        : bind,
    ),
  };
}
