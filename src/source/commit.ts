import { existsSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { git, gitOutput } from "../host/git.js";
import { FOLDER, GitTree, type ListedFile, SUBMODULE } from "./git-tree.js";

// No sizes are asked for: a partial clone would download every file of the commit to give them.
const LIST = ["ls-tree", "-rz", "--full-tree"];

export function commitTree(cwd: string, commit: string): GitTree {
  const read = (...args: string[]) =>
    gitOutput(cwd, args, "--base needs the base commit, which `git fetch` may bring");
  const top = resolve(cwd, read("rev-parse", "--show-cdup").trim());
  const files = filesIn(read(...LIST, commit));
  return new GitTree(cwd, { name: "the base commit", top, files, submoduleKind: "other" });
}

/** The files of the commit that a submodule is pinned to, if its checkout at `folder` has that. */
export function filesOfSubmodule(
  top: string,
  { name, id }: ListedFile,
  folder = name,
): ListedFile[] | undefined {
  const gitDir = join(top, folder, ".git");
  const listing = existsSync(gitDir) && git(top, ["--git-dir", gitDir, ...LIST, id]);
  if (!listing) return undefined;
  return [{ name: ".git", mode: FOLDER, id: "" }, ...filesIn(listing.toString())].map((file) => ({
    ...file,
    name: posix.join(name, file.name),
    gitDir,
  }));
}

/**
 * The commit as a checkout would show it: each submodule has the files of the commit that it is
 * pinned to, and is an empty folder if that commit is not at hand. `index` tells where one has moved to.
 */
export function withSubmodules(tree: GitTree, index: readonly ListedFile[]): GitTree {
  const { top, files } = tree.listing;
  const expand = (file: ListedFile): ListedFile[] => {
    if (file.mode !== SUBMODULE) return [file];
    const moved = index.find(({ mode, id }) => mode === SUBMODULE && id === file.id);
    const inner = filesOfSubmodule(top, file) ?? (moved && filesOfSubmodule(top, file, moved.name));
    return inner ? inner.flatMap(expand) : [{ ...file, mode: FOLDER }];
  };
  const all = [...files];
  return all.some(({ mode }) => mode === SUBMODULE)
    ? new GitTree(tree.cwd, { ...tree.listing, files: all.flatMap(expand) })
    : tree;
}

function filesIn(listing: string): ListedFile[] {
  const records = listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)/g);
  return Array.from(records, ([, mode = "", id = "", name = ""]) => ({ mode, id, name }));
}
