import { Invalid } from "../../envelope/invalid.js";
import { listed } from "../../finding/words.js";
import { gitPaths, rewritable } from "../../registry/rewritable.js";
import type { Container } from "./container.js";
import type { Files } from "./files.js";
import { hostPathOf, mountsByTarget } from "./mounts.js";

/** Notes the files that decide the next start, or run on the host, and that a mount leaves writable. */
export function noteSelfWritable(container: Container, files: Files): void {
  const { gitTop } = files;
  const git = gitTop ? gitPaths(gitTop) : [];
  const guarded = [...new Set([container.at.file.path, ...files.opened, ...git])];
  const mounts = mountsByTarget(container);
  const targets = new Set(mounts.keys());
  for (const [target, mount] of mounts) {
    if (mount.type !== "bind" || mount.isReadOnly) continue;
    const path = hostPathOf(mount.source, mount.setting, files);
    if (path instanceof Invalid) continue;
    const writable = rewritable(guarded, { path, guestPath: target }, files.root, targets);
    if (writable.length === 0) continue;
    const names = writable.map((file) => files.nameOf(file));
    container.remarks.push({
      kind: "self-writable",
      at: mount.setting.at,
      subject: names.join(", "),
      message: `the sandbox can rewrite ${listed(names)}, which the host acts on`,
    });
  }
}
