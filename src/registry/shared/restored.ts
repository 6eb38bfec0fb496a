import { differs } from "../../source/differs.js";
import type { Tree } from "../../source/tree.js";
import { copyIn, digestOfCopy } from "./copy.js";
import { readLock } from "./lock.js";

/**
 * The copies of some roots that are damaged on the base, and that a change puts back as the base's
 * own lock has them. That lock vouches for the new files, so they may judge the change.
 */
export function restoredCopies(base: Tree, head: Tree, roots: readonly string[]): string[] {
  return roots.map(copyIn).flatMap(({ folder, lock: path }) => {
    if (!base.kind(path) || differs({ tree: base, path }, { tree: head, path })) return [];
    const locked = readLock(base, folder).lock.get("digest").value;
    const matches = (tree: Tree) => {
      try {
        return digestOfCopy(tree, folder) === locked;
      } catch {
        return false;
      }
    };
    return !matches(base) && matches(head) ? folder : [];
  });
}
