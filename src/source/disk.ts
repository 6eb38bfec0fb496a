import {
  closeSync,
  type Dirent,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../finding/error.js";
import { isGitTop, upToGitTop } from "./ancestors.js";
import { byName, type Entry, type EntryKind, isWithin, type Tree } from "./tree.js";

const PIECE = 1024 * 1024;

export class DiskTree implements Tree {
  constructor(readonly cwd: string) {}

  kind(path: string): EntryKind | undefined {
    try {
      const stats = lstatSync(path, { throwIfNoEntry: false });
      return stats && kindOf(stats.isSymbolicLink() ? statSync(path) : stats);
    } catch (error) {
      return codeOf(error) === "ENOTDIR" ? undefined : "other";
    }
  }

  realPath(path: string): string | undefined {
    try {
      return realpathSync.native(path);
    } catch {
      return undefined;
    }
  }

  list(path: string): Entry[] {
    return readdirSync(path, { withFileTypes: true })
      .map((entry) => {
        const isLink = entry.isSymbolicLink();
        const kind = isLink ? (this.kind(join(path, entry.name)) ?? "other") : kindOf(entry);
        return { name: entry.name, kind, isLink };
      })
      .sort(byName);
  }

  read(path: string, limit: number): Uint8Array | undefined {
    const { target, size } = this.#regularFile(path);
    return size > limit ? undefined : readFileSync(target);
  }

  isExecutable(path: string): boolean {
    return (statSync(path).mode & 0o100) !== 0;
  }

  *pieces(path: string): Generator<Uint8Array> {
    const descriptor = openSync(this.#regularFile(path).target, "r");
    try {
      for (;;) {
        const piece = Buffer.allocUnsafe(PIECE);
        const length = readSync(descriptor, piece);
        if (length === 0) return;
        yield piece.subarray(0, length);
      }
    } finally {
      closeSync(descriptor);
    }
  }

  #regularFile(path: string): { target: string; size: number } {
    const target = realpathSync.native(path);
    if (target !== path) this.#refuseEscape(path, target);
    const stats = statSync(target);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    return { target, size: stats.size };
  }

  /** A pull request could otherwise link to a CI machine's files and read them in an excerpt. */
  #refuseEscape(path: string, target: string): void {
    const top = [...upToGitTop(this, dirname(path))].find((folder) => isGitTop(this, folder));
    if (top && !isWithin(target, realpathSync.native(top)))
      throw new Error("a link on its path leaves the repository");
  }
}

function kindOf(entry: Stats | Dirent): EntryKind {
  if (entry.isFile()) return "file";
  return entry.isDirectory() ? "folder" : "other";
}
