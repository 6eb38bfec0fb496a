import { relative, sep } from "node:path";

/** `other` is all that cannot be read as a file or a folder: a pipe, a device, a broken link. */
export type EntryKind = "file" | "folder" | "other";

export interface Entry {
  readonly name: string;
  /** For a link, the kind of what it leads to. */
  readonly kind: EntryKind;
  readonly isLink: boolean;
}

/** A read-only file tree, addressed by absolute path. It is synchronous: that is twice as fast. */
export interface Tree {
  /** The folder that paths are shown from. */
  readonly cwd: string;
  /** Where to read git's index and ignore files, if not here. No report may quote from it. */
  readonly gitRecords?: Tree;
  /** Whether git holds all of it, as in a commit, so that nothing in it is ignored. */
  readonly isAllTracked?: boolean;
  /** Where the links on a path lead, in a tree that has links to files that git does not hold. */
  realPath?(path: string): string | undefined;
  /** Whether a path is out of bounds, so that a file may be there though none is seen. */
  hides?(path: string): boolean;
  /** Undefined if nothing is there. */
  kind(path: string): EntryKind | undefined;
  /** A folder's entries, by name. Throws if it cannot be listed. */
  list(path: string): Entry[];
  /** A file's bytes, or undefined if it has more than `limit`. Throws if it cannot be read. */
  read(path: string, limit: number): Uint8Array | undefined;
  /** Whether a file's owner may run it, which is all that git keeps of a mode. */
  isExecutable(path: string): boolean;
  /** Says that all under these paths will be read, where that is quicker at once. */
  prefetch?(paths: readonly string[]): void;
  /** A file's bytes a piece at a time, where it need not be held whole. Throws as `read` does. */
  pieces?(path: string): Iterable<Uint8Array>;
}

export function labelOf(tree: Pick<Tree, "cwd">, path: string): string {
  return relative(tree.cwd, path).replaceAll(sep, "/") || ".";
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

export function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : 1;
}
