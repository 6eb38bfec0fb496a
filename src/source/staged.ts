import { resolve } from "node:path";
import { SandpactError } from "../finding/error.js";
import { listed } from "../finding/words.js";
import { gitOutput } from "../host/git.js";
import { isGitTop, upToGitTop } from "./ancestors.js";
import { DiskTree } from "./disk.js";
import { GitTree } from "./git-tree.js";
import { labelOf } from "./tree.js";

const NEED = "--staged needs a git repository";
const RECORD = /:\d+ (\d+) \w+ (\w+) (\w)\0([^\0]+)\0/g;

/** What `git commit` would record now. git finds the index, so a hook's GIT_INDEX_FILE counts. */
export function stagedTree(cwd: string): GitTree {
  const top = topOf(cwd);
  const read = (...args: string[]) => gitOutput(top, args, NEED);
  // Unlike ls-files, a diff from nothing can leave out what `git add --intent-to-add` only announced.
  const nothing = read("hash-object", "-t", "tree", "--stdin").trim();
  const options = ["--cached", "--ita-invisible-in-index", "--ignore-submodules=none", "-z"];
  const files = Array.from(
    read("diff-index", ...options, nothing, "--").matchAll(RECORD),
    ([, mode = "", id = "", status, name = ""]) => ({ mode, id, name, isUnmerged: status === "U" }),
  );
  const unmerged = files.filter(({ isUnmerged }) => isUnmerged);
  if (unmerged.length > 0) {
    const where = listed(unmerged.map(({ name }) => labelOf({ cwd }, resolve(top, name))));
    throw new SandpactError(
      "usage",
      `the git index has a merge conflict in ${where}; resolve it, and run \`git add\``,
    );
  }
  return new GitTree(cwd, { name: "the git index", top, files, submoduleKind: "folder" });
}

export function topOf(cwd: string): string {
  // In a linked worktree, a hook gets GIT_DIR alone, and git then takes any folder for the top.
  const disk = new DiskTree(cwd);
  const nearest = [...upToGitTop(disk, cwd)].find((folder) => isGitTop(disk, folder));
  const start = process.env.GIT_WORK_TREE ? cwd : (nearest ?? cwd);
  const answer = gitOutput(start, ["rev-parse", "--is-inside-work-tree", "--show-cdup"], NEED);
  const [isInside, up = ""] = answer.split("\n");
  if (isInside !== "true") throw new SandpactError("usage", `${NEED} with a working tree`);
  return resolve(start, up);
}
