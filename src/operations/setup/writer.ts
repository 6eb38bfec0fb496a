import { lstatSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { whyUnreadable } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import type { FileChange } from "../../generated/types.js";
import { createFile, replaceFile } from "../../host/write.js";
import { labelOf, type Tree } from "../../source/tree.js";

/** Writes the files of a set-up, and remembers what became of each. */
export class Writer {
  readonly files: FileChange[] = [];
  /** What was asked for and is left to the user. */
  readonly undone: string[] = [];
  readonly notes: string[] = [];

  constructor(private readonly tree: Tree) {}

  /** A file that is there already is kept as it is. */
  create(path: string, content: string | Buffer, mode?: number): void {
    if (this.tree.kind(path)) this.keep(path);
    else this.#write(path, "created", () => createFile(path, content, mode));
  }

  /** A link is not written through, since it may lead to any file of the user's. */
  update(path: string, content: Buffer): void {
    if (!this.tree.kind(path) || content.equals(this.read(path))) this.create(path, content);
    else if (lstatSync(path).isSymbolicLink())
      this.undone.push(`${labelOf(this.tree, path)} is a link, and is kept; make it a file.`);
    else this.#write(path, "changed", () => replaceFile(path, content));
  }

  keep(path: string): void {
    this.files.push({ file: labelOf(this.tree, path), change: "kept" });
  }

  /** Empty if there is no file. */
  read(path: string): Buffer {
    if (!this.tree.kind(path)) return Buffer.alloc(0);
    return this.#attempt(path, "read", () => readFileSync(path));
  }

  #write(path: string, change: FileChange["change"], write: () => void): void {
    this.#attempt(path, "written", () => {
      mkdirSync(dirname(path), { recursive: true });
      write();
    });
    this.files.push({ file: labelOf(this.tree, path), change });
  }

  #attempt<Result>(path: string, done: string, step: () => Result): Result {
    try {
      return step();
    } catch (error) {
      const message = `${labelOf(this.tree, path)} cannot be ${done}: ${whyUnreadable(error)}`;
      throw new SandpactError("usage", message);
    }
  }
}
