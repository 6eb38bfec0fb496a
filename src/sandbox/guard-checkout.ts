import {
  chmodSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmdirSync,
  statSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, posix, resolve } from "node:path";
import { formatHostPath } from "../envelope/host-path.js";
import { SandpactError } from "../finding/error.js";
import type { ResolvedMount } from "../runtimes/driver.js";
import { findCheckout, hookPaths } from "../source/checkout.js";
import { isWithin, labelOf } from "../source/tree.js";

interface Guarded {
  /** The given ones, and an empty folder over each git folder that one of them would show. */
  readonly mounts: readonly ResolvedMount[];
  removeCovers(): void;
}

/**
 * Keeps the repositories around these folders from the sandbox: their config may hold a token, and
 * their hooks run on the host.
 */
export function guardCheckouts(
  mounts: readonly ResolvedMount[],
  folders: readonly string[],
): Guarded {
  const asGiven = { mounts, removeCovers() {} };
  if (mounts.length === 0) return asGiven;
  const tops = folders
    .flatMap((folder) => findCheckout(folder)?.top ?? [])
    .map((top) => realpathSync(top));
  const git = tops.flatMap(gitFolders);
  for (const top of new Set(tops)) {
    const guarded = [...git, ...hookPaths(top), join(top, ".sandpact")];
    for (const mount of mounts) requireClosed(mount, top, mount.mode === "rw" ? guarded : git);
  }

  const outermost = [...new Set(git)].filter(
    (path) =>
      statSync(path).isDirectory() && !git.some((other) => other !== path && isWithin(path, other)),
  );
  const covers = mounts.flatMap((mount) =>
    outermost
      .filter((folder) => isWithin(folder, mount.realPath))
      .map((folder) => ({
        ...mount,
        guestPath: posix.join(mount.guestPath, labelOf({ cwd: mount.realPath }, folder)),
      })),
  );
  if (covers.length === 0) return asGiven;
  // Not a tmpfs, which Podman fills with a copy of what it covers.
  const empty = realpathSync(mkdtempSync(join(tmpdir(), "sandpact-empty-")));
  chmodSync(empty, 0o555);
  return {
    mounts: [...mounts, ...covers.map((cover) => ({ ...cover, realPath: empty }))],
    removeCovers: () => rmdirSync(empty),
  };
}

function requireClosed({ mode, path, realPath }: ResolvedMount, top: string, guarded: string[]) {
  const isWritable = mode === "rw";
  const exposed =
    isWritable && isWithin(top, realPath)
      ? "the checkout"
      : guarded.find(
          (folder) => isWithin(realPath, folder) || (isWritable && isWithin(folder, realPath)),
        );
  if (!exposed) return;
  const [kind, use] = isWritable ? ["writable", "change"] : ["read-only", "read"];
  throw new SandpactError(
    "refused",
    `the ${kind} mount ${formatHostPath(path)} would let the command ${use} ${exposed}; the workspace is a copy, and needs no mount`,
  );
}

/** In a linked worktree or a submodule, `.git` is a file that says where the repository is. */
function gitFolders(top: string): string[] {
  const dotGit = join(top, ".git");
  if (!existsSync(dotGit)) return [];
  const pointedTo = (file: string, from: string) =>
    realpathSync(resolve(from, readFileSync(file, "utf8").replace(/^gitdir: |[\r\n]+$/g, "")));
  if (!statSync(dotGit).isFile()) return [realpathSync(dotGit)];
  const own = pointedTo(dotGit, top);
  const common = join(own, "commondir");
  return [dotGit, own, ...(existsSync(common) ? [pointedTo(common, own)] : [])];
}
