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

/**
 * The commit as a checkout would show it: each submodule has the files of the commit that it is
 * pinned to, and is an empty folder if that commit is not at hand.
 */
export function withSubmodules(tree: GitTree): GitTree {
  const { top, files } = tree.listing;
  const expand = (file: ListedFile): ListedFile[] => {
    if (file.mode !== SUBMODULE) return [file];
    const gitDir = join(top, file.name, ".git");
    const listing = existsSync(gitDir) && git(top, ["--git-dir", gitDir, ...LIST, file.id]);
    if (!listing) return [{ ...file, mode: FOLDER }];
    return [{ name: ".git", mode: FOLDER, id: "" }, ...filesIn(listing.toString())].flatMap(
      (inner) => expand({ ...inner, name: posix.join(file.name, inner.name), gitDir }),
    );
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
