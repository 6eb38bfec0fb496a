import { basename, dirname } from "node:path";
import type { DiskTree } from "./disk.js";
import { type Entry, type EntryKind, isWithin, type Tree } from "./tree.js";

/**
 * The disk under its working directory, which is the root, and under some other folders. Nothing
 * else exists. A link that leads out is seen but never opened, so it is reported and not passed over.
 */
export class ConfinedTree implements Tree {
  readonly cwd: string;
  readonly gitRecords: Tree;
  readonly #folders: readonly string[];
  readonly #realFolders: readonly string[];

  constructor(
    private readonly disk: DiskTree,
    others: readonly string[],
  ) {
    this.cwd = disk.cwd;
    this.gitRecords = disk;
    this.#folders = [disk.cwd, ...others];
    this.#realFolders = this.#folders.flatMap((folder) => disk.realPath(folder) ?? []);
  }

  /** Whether a path is inside as it is spelt, wherever its links lead. */
  covers(path: string): boolean {
    return this.#folders.some((folder) => isWithin(path, folder));
  }

  hides(path: string): boolean {
    return !this.#isInside(path);
  }

  kind(path: string): EntryKind | undefined {
    // Where the repository starts decides what a native file's paths mean.
    const isOwnGit = basename(path) === ".git" && isWithin(this.cwd, dirname(path));
    const isSeen = isOwnGit || this.#folders.includes(path) || this.#isInside(dirname(path));
    return isSeen ? this.disk.kind(path) : undefined;
  }

  realPath(path: string): string | undefined {
    return this.disk.realPath(path);
  }

  list(path: string): Entry[] {
    return this.disk.list(this.#admitted(path));
  }

  read(path: string, limit: number): Uint8Array | undefined {
    return this.disk.read(this.#admitted(path), limit);
  }

  isExecutable(path: string): boolean {
    return this.disk.isExecutable(this.#admitted(path));
  }

  pieces(path: string): Iterable<Uint8Array> {
    return this.disk.pieces(this.#admitted(path));
  }

  #admitted(path: string): string {
    if (this.#isInside(path)) return path;
    throw new Error("it leads outside the project");
  }

  /** What cannot be resolved is judged by its folder, and the disk then says what is wrong with it. */
  #isInside(path: string): boolean {
    if (!this.covers(path)) return false;
    const real = this.realPath(path);
    if (real === undefined) return this.#isInside(dirname(path));
    return this.#realFolders.some((folder) => isWithin(real, folder));
  }
}
