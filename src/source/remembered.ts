import type { Tree } from "./tree.js";

const LARGEST_KEPT = 64 * 1024;

/** For one command that passes over the same files several times. It sees no later edit. */
export function remembered(tree: Tree): Tree {
  const small = memo((path) => tree.read(path, LARGEST_KEPT));
  return {
    cwd: tree.cwd,
    gitRecords: tree.gitRecords,
    isAllTracked: tree.isAllTracked,
    realPath: tree.realPath?.bind(tree),
    hides: tree.hides?.bind(tree),
    pieces: tree.pieces?.bind(tree),
    isExecutable: (path) => tree.isExecutable(path),
    kind: memo((path) => tree.kind(path)),
    list: memo((path) => tree.list(path)),
    read(path, limit) {
      const bytes = small(path) ?? tree.read(path, limit);
      return bytes && bytes.length <= limit ? bytes : undefined;
    },
  };
}

export function memo<Answer>(ask: (path: string) => Answer): (path: string) => Answer {
  const answers = new Map<string, Answer>();
  return (path) => {
    if (!answers.has(path)) answers.set(path, ask(path));
    return answers.get(path) as Answer;
  };
}
