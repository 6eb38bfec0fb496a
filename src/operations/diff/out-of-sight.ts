import { basename, join } from "node:path";
import { readText } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import { listed } from "../../finding/words.js";
import type { OtherChange } from "../../generated/types.js";
import { isNativeName } from "../../native/discover.js";
import { gateNames } from "../../registry/gate.js";
import { filesOfSubmodule } from "../../source/commit.js";
import { GitTree, type ListedFile, SUBMODULE } from "../../source/git-tree.js";
import { linkOnDisk } from "../../source/links.js";
import type { Tracking } from "../../source/tracking.js";
import { isWithin, labelOf, type Tree } from "../../source/tree.js";

/** The links that the change leaves alone, and that lead to nothing that git holds on either side. */
export function unchangedLinksOut(base: GitTree, head: Tree, tracking: Tracking): string[] {
  return [...base.links()].flatMap(([path, target]) =>
    base.kind(path) === "other" &&
    head.kind(path) !== "other" &&
    linkOnDisk(path) === target &&
    !tracking.holdsAnyOf(path)
      ? path
      : [],
  );
}

/** Each submodule that is pinned to another commit. It throws if one may hide a registry. */
export function submoduleChanges(
  base: GitTree,
  tracking: Tracking,
  registries: readonly string[],
): OtherChange[] {
  const { top } = tracking;
  const pinsIn = (files: Iterable<ListedFile>) =>
    new Map([...files].flatMap((file) => (file.mode === SUBMODULE ? [[file.name, file]] : [])));
  const within = (pin?: ListedFile) => (pin && filesOfSubmodule(top, pin)) ?? [];

  function changesAmong(before: Iterable<ListedFile>, after: Iterable<ListedFile>): OtherChange[] {
    const [olds, news] = [pinsIn(before), pinsIn(after)];
    return [...new Set([...olds.keys(), ...news.keys()])].flatMap((name) => {
      const [old, now] = [olds.get(name), news.get(name)];
      if (old?.id === now?.id) return [];
      const path = join(top, name);
      const file = labelOf(base, path);
      const isRead = !now || tracking.isCheckedOut(now);
      if (!isRead && registries.some((each) => isWithin(each, path) || isWithin(path, each))) {
        const message = `the submodule ${file} holds templates and has moved, but is not checked out at its new commit; run \`git submodule update --init --recursive\``;
        throw new SandpactError("usage", message);
      }
      const what = isRead ? "submodule" : "submodule, not checked out and so not compared";
      const [from = null, to = null] = [old, now].map((pin) => pin?.id.slice(0, 12));
      return [{ template: null, file, what, from, to }, ...changesAmong(within(old), within(now))];
    });
  }
  return changesAmong(base.listing.files, tracking.files);
}

/** Throws if the working tree does not show what the change commits to a file that may matter. */
export function refuseUnseen(base: GitTree, head: Tree, tracking: Tracking): void {
  const { top, files } = tracking;
  const olds = new Map(Array.from(base.listing.files, ({ name, id }) => [name, id]));
  const edited = files.filter(
    ({ name, id }) => olds.get(name) !== id && mayMatter(name) && !head.hides?.(join(top, name)),
  );
  const refuse = (names: string[], message: (which: string) => string) => {
    if (names.length > 0) throw new SandpactError("usage", message(listed(names, "and", 3)));
  };
  refuse(
    edited.flatMap(({ name, isLeftOut }) => (isLeftOut && !head.kind(join(top, name)) ? name : [])),
    (which) =>
      `this sparse checkout leaves out ${which}, which the change edits; run \`git sparse-checkout disable\``,
  );
  // What an attribute hides today, a change that only drops the attribute would bring back.
  const index = new GitTree(base.cwd, { ...base.listing, name: "the git index", files: edited });
  const textIn = (tree: Tree, name: string) =>
    readText(tree, join(top, name)).file.text.replace(/\$Id: [\da-f]+ \$/g, () => "$Id$");
  refuse(
    tracking
      .converted(edited.map(({ name }) => name))
      .filter((name) => textIn(index, name) !== textIn(head, name)),
    (which) =>
      `git checks out other text than it stores for ${which}; in .gitattributes, take away ident and working-tree-encoding`,
  );
}

function mayMatter(path: string): boolean {
  const name = basename(path);
  return isNativeName(name) || name === ".env" || gateNames([{ name }]).length > 0;
}
