import { basename, join } from "node:path";
import type { Tree } from "./tree.js";

/** The name of the file that stands for stdin. */
export const STDIN = "<stdin>";

export const isStdin = (path: string): boolean => basename(path) === STDIN;

/** The tree with one more file in its working directory. No folder lists it, so no search finds it. */
export function withStdin(tree: Tree, bytes: Uint8Array): Tree {
  const file = join(tree.cwd, STDIN);
  return {
    cwd: tree.cwd,
    gitRecords: tree.gitRecords,
    isAllTracked: tree.isAllTracked,
    realPath: (path) => (path === file ? undefined : tree.realPath?.(path)),
    hides: (path) => path !== file && tree.hides?.(path) === true,
    kind: (path) => (path === file ? "file" : tree.kind(path)),
    list: (path) => tree.list(path),
    isExecutable: (path) => path !== file && tree.isExecutable(path),
    read(path, limit) {
      if (path !== file) return tree.read(path, limit);
      return bytes.length > limit ? undefined : bytes;
    },
    pieces: tree.pieces && ((path) => (path === file ? [bytes] : (tree.pieces?.(path) ?? []))),
  };
}
