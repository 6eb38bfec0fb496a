import { join } from "node:path";
import { whyUnreadable } from "../document/read.js";
import { isGitTop, upToGitTop } from "../source/ancestors.js";
import { GitIgnore } from "../source/git-ignore.js";
import type { Entry, Tree } from "../source/tree.js";

export const DEVCONTAINER_FOLDER = ".devcontainer";

export interface Candidate {
  readonly path: string;
  /** Set for a folder that cannot be listed, and so may hide anything. */
  readonly whyUnlisted?: string;
  readonly isLinkToFolder?: boolean;
}

export const byPath = (a: Candidate, b: Candidate): number => (a.path < b.path ? -1 : 1);

interface Search {
  readonly isWanted: (fileName: string) => boolean;
  /** As in a commit, where nothing is ignored. */
  readonly allTracked: boolean;
  /** Links to folders are found too, whatever their names. */
  readonly findsLinks?: boolean;
  /** Submodules and other repositories inside the folder are left out. */
  readonly staysInRepository?: boolean;
}

interface Walk extends Search {
  readonly tree: Tree;
  readonly start: string;
  readonly git: GitIgnore | undefined;
  readonly isBehindLink: boolean;
}

/** The wanted files at or below a folder, but for those that git ignores. */
export function filesUnder(tree: Tree, start: string, search: Search): Candidate[] {
  const git = search.allTracked ? undefined : ignoredAround(tree, start);
  return walk(start, { ...search, tree, start, git, isBehindLink: false });
}

function walk(folder: string, outer: Walk): Candidate[] {
  const { tree, allTracked, isWanted } = outer;
  let entries: Entry[];
  try {
    entries = tree.list(folder);
  } catch (error) {
    return [{ path: folder, whyUnlisted: whyUnreadable(error) }];
  }
  const isTop = !allTracked && entries.some(({ name }) => name === ".git");
  if (isTop && outer.staysInRepository && folder !== outer.start) return [];
  const here = isTop ? { ...outer, git: GitIgnore.at(tree, folder) } : outer;
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.kind !== "folder")
      return isWanted(entry.name) && !here.git?.ignores(path, false) ? { path } : [];
    if (!isEntered(entry, path, here)) {
      const isFound = here.findsLinks && entry.isLink && !here.git?.ignores(path, false);
      return isFound ? { path, isLinkToFolder: true } : [];
    }
    const isBehindLink = here.isBehindLink || entry.isLink;
    return walk(path, { ...here, git: here.git?.within(path), isBehindLink });
  });
}

function isEntered(
  { name, isLink }: Entry,
  path: string,
  { git, allTracked, isBehindLink }: Walk,
): boolean {
  // Tools open a linked .devcontainer. No other link is followed, so every loop ends.
  if (name === ".git" || (isLink && (isBehindLink || name !== DEVCONTAINER_FOLDER))) return false;
  return git ? !git.ignores(path, !isLink) : allTracked || name !== "node_modules";
}

function ignoredAround(tree: Tree, folder: string): GitIgnore | undefined {
  const [top, ...below] = [...upToGitTop(tree, folder)].reverse();
  if (!top || top === folder || !isGitTop(tree, top)) return undefined;
  return below.reduce(
    (git, each) => git.within(each, { isAskedFor: true }),
    GitIgnore.at(tree, top),
  );
}
