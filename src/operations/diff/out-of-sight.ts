import { readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { listed } from "../../finding/words.js";
import type { OtherChange } from "../../generated/types.js";
import { isNativeName } from "../../native/discover.js";
import { gateNames } from "../../registry/gate.js";
import { type GitTree, type ListedFile, SUBMODULE } from "../../source/git-tree.js";
import type { Tracking } from "../../source/tracking.js";
import { isWithin, labelOf, type Tree } from "../../source/tree.js";

/** The links that the change leaves alone, and that lead to nothing that git holds on either side. */
export function unchangedLinksOut(base: GitTree, head: Tree, tracking: Tracking): string[] {
  return [...base.links()].flatMap(([path, target]) =>
    base.kind(path) === "other" &&
    head.kind(path) !== "other" &&
    linkAt(path) === target &&
    !tracking.holdsAnyOf(path)
      ? path
      : [],
  );
}

function linkAt(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** Each submodule that is pinned to another commit. It throws if one may hide a registry. */
export function submoduleChanges(
  base: GitTree,
  tracking: Tracking,
  registries: readonly string[],
): OtherChange[] {
  const pinsIn = (files: Iterable<ListedFile>) =>
    new Map([...files].flatMap((file) => (file.mode === SUBMODULE ? [[file.name, file]] : [])));
  const [olds, news] = [pinsIn(base.listing.files), pinsIn(tracking.files)];
  return [...new Set([...olds.keys(), ...news.keys()])].flatMap((name) => {
    const [old, now] = [olds.get(name), news.get(name)];
    if (old?.id === now?.id) return [];
    const path = join(tracking.top, name);
    const file = labelOf(base, path);
    const isRead = !now || tracking.isCheckedOut(now);
    if (!isRead && registries.some((each) => isWithin(each, path) || isWithin(path, each))) {
      const message = `the submodule ${file} holds templates and has moved, but is not checked out at its new commit; run \`git submodule update --init\``;
      throw new SandpactError("usage", message);
    }
    const what = isRead ? "submodule" : "submodule, not checked out and so not compared";
    const [from = null, to = null] = [old, now].map((pin) => pin?.id.slice(0, 12));
    return { template: null, file, what, from, to };
  });
}

/** A sparse checkout would show a file that the change widens as one that it deletes. */
export function refuseLeftOut(base: GitTree, head: Tree, { files, top }: Tracking): void {
  const leftOut = files.filter(({ isLeftOut, name }) => {
    const fileName = basename(name);
    const matters = isNativeName(fileName) || gateNames([{ name: fileName }]).length > 0;
    return isLeftOut && matters && !head.kind(join(top, name)) && !head.hides?.(join(top, name));
  });
  const olds = new Map(
    leftOut.length > 0 ? [...base.listing.files].map(({ name, id }) => [name, id]) : [],
  );
  const unseen = leftOut.flatMap(({ name, id }) => (olds.get(name) === id ? [] : name));
  if (unseen.length === 0) return;
  const message = `this sparse checkout leaves out ${listed(unseen, "and", 3)}, which the change edits; run \`git sparse-checkout disable\``;
  throw new SandpactError("usage", message);
}
