import { lstatSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { whyUnreadable } from "../../document/read.js";
import { codeOf, SandpactError } from "../../finding/error.js";
import type { CopiedFile, LockFile } from "../../generated/types.js";
import { holdSignals } from "../../host/signals.js";
import { copyIn, digestOfCopy, LOCK_FILE } from "../../registry/shared/copy.js";
import { readLock } from "../../registry/shared/lock.js";
import { differs } from "../../source/differs.js";
import { labelOf, type Tree } from "../../source/tree.js";
import type { Offer } from "./offer.js";

/** A root's copy as it is on disk, which may be missing or damaged in any way. */
export class Copy {
  readonly folder: string;
  readonly lock?: LockFile;
  /** Undefined if some part of it is no plain file. */
  readonly digest?: string;

  constructor(
    private readonly disk: Tree,
    root: string,
  ) {
    const { folder } = copyIn(root);
    this.folder = folder;
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
    const { lock, problem } = readLock(disk, folder);
    if (!problem) this.lock = lock.value;
    try {
      this.digest = digestOfCopy(disk, folder);
    } catch {
      // It matches no commit then, and `update` mends it.
    }
  }

  /** What it would take to make this copy the offer. */
  changesTo({ tree, files, digest }: Offer): CopiedFile[] {
    if (digest === this.digest) return [];
    const olds = new Set(this.#namesIn(this.folder));
    const news = new Set(files.map(({ name }) => name));
    olds.delete(LOCK_FILE);
    return [...new Set([...olds, ...news])].sort().flatMap((name): CopiedFile | [] => {
      const own = { tree: this.disk, path: join(this.folder, name) };
      const file = labelOf(this.disk, own.path);
      if (!olds.has(name)) return { file, change: "added" };
      if (!news.has(name)) return { file, change: "removed" };
      return differs(own, { tree, path: join(tree.cwd, name) }) ? { file, change: "changed" } : [];
    });
  }

  /** The new copy is written beside the old one, and takes its place only when it is whole. */
  replaceWith({ tree, files }: Offer, lock: LockFile): void {
    const release = holdSignals();
    let scratch: string | undefined;
    try {
      scratch = mkdtempSync(`${this.folder}.`);
      const draft = join(scratch, "new");
      for (const { name, mode } of files) {
        const path = join(draft, name);
        mkdirSync(dirname(path), { recursive: true });
        const options = { flag: "wx", mode: mode === "100755" ? 0o777 : 0o666 };
        writeFileSync(path, tree.read(join(tree.cwd, name), Infinity) ?? "", options);
      }
      writeFileSync(join(draft, LOCK_FILE), `${JSON.stringify(lock, null, 2)}\n`);
      swap(this.folder, draft, join(scratch, "old"));
    } catch (error) {
      if (error instanceof SandpactError || !codeOf(error)) throw error;
      const message = `${labelOf(this.disk, this.folder)} cannot be written, and is as it was: ${whyUnreadable(error)}`;
      throw new SandpactError("usage", message);
    } finally {
      release();
      if (scratch) rmSync(scratch, { recursive: true, force: true });
    }
  }

  /** No link is followed: what it leads to is no part of the copy. */
  *#namesIn(folder: string): Generator<string> {
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
    for (const { name, kind, isLink } of this.disk.list(folder)) {
      if (kind === "folder" && !isLink) yield* this.#namesIn(join(folder, name));
      else yield labelOf({ cwd: this.folder }, join(folder, name));
    }
  }
}

function swap(folder: string, draft: string, aside: string): void {
  const exists = lstatSync(folder, { throwIfNoEntry: false });
  if (exists) renameSync(folder, aside);
  try {
    renameSync(draft, folder);
  } catch (error) {
    if (exists) renameSync(aside, folder);
    throw error;
  }
}
