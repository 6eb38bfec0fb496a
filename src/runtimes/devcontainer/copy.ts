import { cpSync, lstatSync, mkdirSync, readlinkSync, realpathSync, writeFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { git } from "../../host/git.js";
import { openedWith } from "../../native/devcontainer/config.js";
import { gitTopOf } from "../../native/docker/files.js";
import { BUILT_IN_REGISTRY } from "../../package.js";
import { DiskTree } from "../../source/disk.js";
import { isWithin } from "../../source/tree.js";
import type { CreateRequest } from "../driver.js";
import { runFolder } from "../support/run-folder.js";
import { planDevcontainer } from "./plan.js";

export interface Copy {
  /** Stands in for the root. */
  readonly top: string;
  /** The folder that is opened. */
  readonly workspace: string;
  readonly file: string;
}

/** A built-in may be installed inside the root, in a folder that the copy leaves behind. */
const comesWithRoot = (file: string, root: string) =>
  isWithin(file, root) && !isWithin(file, BUILT_IN_REGISTRY);

/** Where the copy goes. It keeps the root's name, which decides where the workspace shows inside. */
export function placeCopy({ labels: { run }, root, devcontainerFile }: CreateRequest): Copy {
  const folder = runFolder(run);
  const top = join(
    realpathSync(dirname(folder)),
    basename(folder),
    "copy",
    basename(root) || "root",
  );
  if (devcontainerFile && comesWithRoot(devcontainerFile, root)) {
    const file = join(top, relative(root, devcontainerFile));
    return { top, file, workspace: openedWith(file, top) };
  }
  // A built-in's file and the planned one go in a new folder, so that no link is written through.
  return { top, workspace: top, file: join(top, `.sandpact-${run}`, "devcontainer.json") };
}

export function makeCopy({ top, file }: Copy, request: CreateRequest): void {
  const { root, spec, devcontainerFile: original } = request;
  mkdirSync(dirname(top), { mode: 0o700 });
  mkdirSync(top);
  const isInRoot = original !== undefined && comesWithRoot(original, root);
  if (isInRoot || spec.mounts.some(({ path }) => path.base === ".")) copyRoot(root, top);
  if (gitTopOf(new DiskTree(root), root)) markAsRepository(top);
  if (isInRoot) return;
  mkdirSync(dirname(file));
  if (original) cpSync(original, file, { dereference: true });
  else writeFileSync(file, JSON.stringify(planDevcontainer(spec).options, null, 2));
}

/** By default the CLI mounts a workspace's whole repository. The real .git may hold a token. */
function markAsRepository(top: string): void {
  for (const name of ["objects", "refs"]) mkdirSync(join(top, ".git", name), { recursive: true });
  writeFileSync(join(top, ".git/HEAD"), "ref: refs/heads/main\n");
}

/** What git ignores stays behind, since that is where a .env with real secrets is kept. */
function copyRoot(root: string, top: string): void {
  const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  const ignored = git(root, ["-c", "core.fsmonitor=false", ...args])?.toString() ?? "";
  const left = new Set(ignored.split("\0").map((name) => name.replace(/\/$/, "")));
  const source = realpathSync(root);
  const filter = (path: string) => {
    const stats = lstatSync(path);
    const isPlain = stats.isSymbolicLink()
      ? staysInside(path, source)
      : stats.isFile() || stats.isDirectory();
    const isLeft = basename(path) === ".git" || left.has(relative(source, path));
    return path === source || (isPlain && !isLeft);
  };
  cpSync(source, top, { recursive: true, verbatimSymlinks: true, filter });
}

/** Any other link would let a mount or a build reach out of the copy. */
function staysInside(link: string, root: string): boolean {
  const target = readlinkSync(link);
  const fromRoot = join(relative(root, dirname(link)), target);
  return !isAbsolute(target) && !/^\.\.(?:\/|$)/.test(fromRoot);
}
