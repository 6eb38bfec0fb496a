import { join } from "node:path";
import { isWithin, type Tree } from "./tree.js";

/** The tree as it would be if one of its files held other bytes. */
export function withFile(tree: Tree, file: string, bytes: Uint8Array): Tree {
  return {
    cwd: tree.cwd,
    isAllTracked: tree.isAllTracked,
    realPath: (path) => tree.realPath?.(path),
    kind: (path) => tree.kind(path),
    list: (path) => tree.list(path),
    isExecutable: (path) => tree.isExecutable(path),
    read(path, limit) {
      if (path !== file) return tree.read(path, limit);
      return bytes.length > limit ? undefined : bytes;
    },
  };
}

/** The tree with some paths, and all below them, taken from another. */
export function withPathsFrom(tree: Tree, other: Tree, paths: readonly string[]): Tree {
  if (paths.length === 0) return tree;
  const at = (path: string) => (paths.some((each) => isWithin(path, each)) ? other : tree);
  return {
    cwd: tree.cwd,
    isAllTracked: tree.isAllTracked,
    prefetch: (wanted) => tree.prefetch?.(wanted),
    realPath: (path) => at(path).realPath?.(path),
    kind: (path) => at(path).kind(path),
    list: (path) =>
      at(path)
        .list(path)
        .map((entry) => {
          const child = join(path, entry.name);
          return paths.includes(child) ? { ...entry, kind: other.kind(child) ?? "other" } : entry;
        }),
    isExecutable: (path) => at(path).isExecutable(path),
    read: (path, limit) => at(path).read(path, limit),
  };
}

/** The tree in which some paths are not found. Their folders still list them. */
export function withoutPaths(tree: Tree, paths: readonly string[]): Tree {
  return {
    cwd: tree.cwd,
    kind: (path) => (paths.includes(path) ? undefined : tree.kind(path)),
    list: (path) => tree.list(path),
    isExecutable: (path) => tree.isExecutable(path),
    read: (path, limit) => tree.read(path, limit),
  };
}
