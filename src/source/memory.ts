import { sep } from "node:path";
import { byName, type Entry, type EntryKind, isWithin, type Tree } from "./tree.js";

/** Files held in memory under `cwd`, as if it were the top of a repository. All else is `outside`. */
export class MemoryTree implements Tree {
  constructor(
    readonly cwd: string,
    private readonly files: ReadonlyMap<string, string>,
    private readonly outside: Tree,
  ) {}

  kind(path: string): EntryKind | undefined {
    if (!isWithin(path, this.cwd)) return this.outside.kind(path);
    if (this.files.has(path)) return "file";
    return path === `${this.cwd}${sep}.git` || this.list(path).length > 0 ? "folder" : undefined;
  }

  list(path: string): Entry[] {
    if (!isWithin(path, this.cwd)) return this.outside.list(path);
    const entries = new Map<string, Entry>();
    for (const file of this.files.keys()) {
      if (!file.startsWith(path + sep)) continue;
      const [name = "", ...deeper] = file.slice(path.length + 1).split(sep);
      entries.set(name, { name, kind: deeper.length > 0 ? "folder" : "file", isLink: false });
    }
    return [...entries.values()].sort(byName);
  }

  isExecutable(path: string): boolean {
    return !isWithin(path, this.cwd) && this.outside.isExecutable(path);
  }

  read(path: string, limit: number): Uint8Array | undefined {
    if (!isWithin(path, this.cwd)) return this.outside.read(path, limit);
    const text = this.files.get(path);
    if (text === undefined) throw new Error("it does not exist");
    const bytes = Buffer.from(text);
    return bytes.length > limit ? undefined : bytes;
  }
}
