import { basename, dirname, join } from "node:path";
import type { DiskTree } from "./disk.js";
import { memo } from "./remembered.js";
import { byName, type EntryKind, type Tree } from "./tree.js";

/** The disk as it would be if these files were saved, with any folders that they need. */
export function withUnsaved(disk: DiskTree, files: ReadonlyMap<string, Uint8Array>): Tree {
  const realPath = memo((path) => disk.realPath(path));
  // A file is known by where it really is, since a check may reach it through a link.
  const real = (path: string): string =>
    realPath(path) ?? (dirname(path) === path ? path : join(real(dirname(path)), basename(path)));
  const held = new Map(Array.from(files, ([path, bytes]) => [real(path), bytes]));
  const added = new Map<string, EntryKind>();
  for (const file of held.keys()) {
    for (let path = file; !disk.kind(path) && !added.has(path); path = dirname(path))
      added.set(path, path === file ? "file" : "folder");
  }
  const addedAt = (path: string) => (added.size > 0 ? added.get(real(path)) : undefined);

  function unsaved(path: string): Uint8Array | undefined {
    const bytes = held.get(real(path));
    // This throws if the file could not be read once saved, as behind a link out of the repository.
    if (bytes && !addedAt(path)) disk.read(path, 0);
    return bytes;
  }

  return {
    cwd: disk.cwd,
    realPath: (path) => realPath(path) ?? (addedAt(path) && real(path)),
    kind: (path) => disk.kind(path) ?? addedAt(path),
    isExecutable: (path) => !addedAt(path) && disk.isExecutable(path),
    list(path) {
      const entries = [...added]
        .filter(([each]) => dirname(each) === real(path))
        .map(([each, kind]) => ({ name: basename(each), kind, isLink: false }));
      return [...entries, ...(addedAt(path) ? [] : disk.list(path))].sort(byName);
    },
    read(path, limit) {
      const bytes = unsaved(path);
      if (!bytes) return disk.read(path, limit);
      return bytes.length > limit ? undefined : bytes;
    },
    pieces(path) {
      const bytes = unsaved(path);
      return bytes ? [bytes] : disk.pieces(path);
    },
  };
}
