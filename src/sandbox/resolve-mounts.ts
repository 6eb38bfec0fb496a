import { realpathSync } from "node:fs";
import { whyUnreadable } from "../document/read.js";
import { Bound } from "../envelope/bound.js";
import { formatHostPath } from "../envelope/host-path.js";
import { exposedByMount, isPublicData } from "../envelope/sensitive-paths.js";
import { SandpactError } from "../finding/error.js";
import type { Machine, ResolvedMount } from "../runtimes/driver.js";
import type { Mount } from "../runtimes/spec.js";
import { declaredLocation, exposedByRealPath, mountAt } from "../runtimes/support/real-path.js";
import { isWithin } from "../source/tree.js";

/** A link can lead anywhere, and a gate saw only its name. So each mount is judged again by its real path. */
export function resolveMounts(
  mounts: readonly Mount[],
  root: string,
  machine: Machine,
): ResolvedMount[] {
  const approved = new Bound(
    mounts.map(({ mode, path }) => mountAt(mode, declaredLocation(path, root, machine))),
  );
  return mounts.map((mount) => {
    const refuse = (cause: string) =>
      new SandpactError("refused", `the mount ${formatHostPath(mount.path)} ${cause}`);
    const declared = declaredLocation(mount.path, root, machine);
    let realPath: string;
    try {
      realPath = realpathSync(declared);
    } catch (error) {
      throw refuse(`cannot be used: ${whyUnreadable(error)}`);
    }
    // A path that is forbidden by its very name got this far only because the config lifts the rule.
    const isLifted = realPath === declared && exposedByMount(mount) !== undefined;
    // A project may itself stand in /usr/src or ~/bin, and its own folders are still its own to write.
    const mode = isWithin(realPath, realpathSync(root)) ? "ro" : mount.mode;
    const exposed = isLifted ? undefined : exposedByRealPath(realPath, machine, mode);
    if (exposed) throw refuse(`is really ${realPath}, which exposes ${exposed}`);
    // Only the host's administrator decides where /etc/localtime and its like lead.
    if (isPublicData(mount)) return { ...mount, realPath };
    if (!approved.covers(mountAt(mount.mode, realPath)))
      throw refuse(`leads by a link to ${realPath}, which is not approved`);
    return { ...mount, realPath };
  });
}
