import { resolve } from "node:path";
import { SandpactError } from "../finding/error.js";
import { quote } from "../finding/words.js";
import { BUILT_IN_GOLDEN_CASES, BUILT_IN_REGISTRY } from "../package.js";
import { CONFIG_FILES, existing } from "../registry/layout.js";
import { upToGitTop } from "../source/ancestors.js";
import { ConfinedTree } from "../source/confined.js";
import { DiskTree } from "../source/disk.js";
import { labelOf, type Tree } from "../source/tree.js";

export interface Confinement {
  /** Reads no file outside `cwd`, but for `config` and what comes with sandpact. */
  readonly confined?: boolean;
}

export function confinedTo(root: string): ConfinedTree {
  return new ConfinedTree(new DiskTree(root), [BUILT_IN_REGISTRY, BUILT_IN_GOLDEN_CASES]);
}

/** Confinement would hide that config's policy, and so pass what it forbids. */
export function refuseConfigAbove(whole: Tree): void {
  const above = [...upToGitTop(whole, whole.cwd)].slice(1);
  const [config] = above.flatMap((folder) => existing(whole, folder, CONFIG_FILES));
  if (!config) return;
  const message = `the config ${labelOf(whole, config)} applies to this folder, but is above it and so cannot be read; start again from the config's folder (for \`sandpact mcp\`, pass that as --root)`;
  throw new SandpactError("usage", message);
}

/** Only for a true message: the tree is what confines, and it would say that they do not exist. */
export function refuseOutside(root: string, paths: readonly string[]): void {
  const tree = confinedTo(root);
  const outside = paths.find((path) => !tree.covers(resolve(root, path)));
  if (outside)
    throw new SandpactError(
      "usage",
      `${quote(outside)} is outside the project; give a path inside it`,
    );
}
