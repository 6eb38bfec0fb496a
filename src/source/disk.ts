import {
  type Dirent,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../finding/error.js";
import { isGitTop, upToGitTop } from "./ancestors.js";
import { byName, type Entry, type EntryKind, isWithin, type Tree } from "./tree.js";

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
    const target = realpathSync.native(path);
    if (target !== path) this.#refuseEscape(path, target);
    const stats = statSync(target);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    return stats.size > limit ? undefined : readFileSync(target);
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
