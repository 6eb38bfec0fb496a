import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { gitOutput } from "../host/git.js";
import { commitTree } from "./commit.js";
import { DiskTree } from "./disk.js";
import type { GitTree, Unstored } from "./git-tree.js";
import { stagedTree } from "./staged.js";

/** Files that are about to be taken from the working tree. */
export interface Staging {
  readonly folder: string;
  readonly pathspecs: readonly string[];
  /** Each takes more than the one before it. */
  readonly takes: keyof typeof LISTED;
}

export interface PlannedCommit {
  readonly folder: string;
  readonly staged: readonly Staging[];
  /** Of all that is staged, it records only these. */
  readonly only?: readonly string[];
}

const LISTED = {
  tracked: ["--modified"],
  untracked: ["--modified", "--others", "--exclude-standard"],
  ignored: ["--modified", "--others"],
};

const read = (folder: string, ...args: string[]) =>
  gitOutput(folder, args, "a commit needs a git repository");
const namesIn = (output: string) => output.split("\0").filter(Boolean);
const topOf = (folder: string) => read(folder, "rev-parse", "--show-toplevel").replace(/\n$/, "");
const matching = (folder: string, options: readonly string[], pathspecs: readonly string[]) =>
  namesIn(read(folder, "ls-files", "-z", "--full-name", ...options, "--", ...pathspecs));

interface NextCommit {
  readonly tree: GitTree;
  readonly changed: readonly string[];
  /** The paths that have changes in the working tree which it does not take. */
  leftOut(): string[];
}

/** What a commit will hold. Nothing is staged or written. */
export function nextCommit({ folder, staged, only }: PlannedCommit): NextCommit {
  const top = topOf(folder);
  const index = stagedTree(realpathSync.native(folder));
  const taken = staged
    .filter((each) => topOf(each.folder) === top)
    .flatMap((each) => matching(each.folder, LISTED[each.takes], each.pathspecs));
  const already = namesIn(read(top, "diff", "--cached", "--name-only", "--no-renames", "-z"));
  const changed = [...new Set([...taken, ...already])];
  const named = new Set(
    only && matching(folder, ["--cached", "--others", "--with-tree=HEAD"], only),
  );

  const disk = new DiskTree(top);
  const withFromDisk = (tree: GitTree, names: readonly string[]) =>
    tree.edited(new Map(names.map((name) => [name, fileAt(disk, join(top, name))])));
  // git refuses a path that matches nothing, so such a word was an option's value.
  const tree =
    named.size > 0
      ? withFromDisk(
          commitTree(index.cwd, "HEAD"),
          changed.filter((name) => named.has(name)),
        )
      : withFromDisk(index, taken);
  const paths = (names: readonly string[]) => names.map((name) => join(top, name));
  const leftOut = () => {
    const isTaken = new Set(taken);
    return paths(matching(top, LISTED.untracked, []).filter((name) => !isTaken.has(name)));
  };
  return { tree, changed: paths(changed), leftOut };
}

function fileAt(disk: DiskTree, path: string): Unstored | undefined {
  const kind = disk.kind(path);
  if (kind && lstatSync(path).isSymbolicLink())
    return { isLink: true, load: () => readlinkSync(path, "buffer") };
  if (kind !== "file") return undefined;
  const isExecutable = disk.isExecutable(path);
  return { isLink: false, isExecutable, load: (limit) => disk.read(path, limit) };
}
