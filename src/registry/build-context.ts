import { createHash } from "node:crypto";
import { join } from "node:path";
import { decode } from "../document/decode.js";
import { whyUnreadable } from "../document/read.js";
import { Invalid } from "../envelope/invalid.js";
import { SandpactError } from "../finding/error.js";
import { quote } from "../finding/words.js";
import { isGitTop, upToGitTop } from "../source/ancestors.js";
import { GitIgnore } from "../source/git-ignore.js";
import { type Entry, labelOf, type Tree } from "../source/tree.js";
import { TEMPLATE_FILES, type TemplateFolder } from "./layout.js";

const MOST_ENTRIES = 1000;
const MOST_MIB = 64;
const README_OR_GATE = /^(?:README\.md|trust-gate-v\d+\.md)$/i;

export interface ContextFile {
  /** From the template's folder, with forward slashes. */
  readonly path: string;
  readonly bytes: Uint8Array;
  /** Only these two, as in git, so that a umask changes no image. */
  readonly mode: 0o644 | 0o755;
}

/** All that a build is sent. It is sent these bytes, and never the folder, which may change. */
export interface BuildContext {
  /** The folder of the template that declares the Dockerfile. */
  readonly folder: TemplateFolder;
  /** One of `files`. */
  readonly dockerfile: ContextFile;
  /** A `.dockerignore` is one of them, and is left for the builder to apply. */
  readonly files: readonly ContextFile[];
  /** `sha256:` of each file's path, mode and bytes, and of which one is the Dockerfile. */
  readonly digest: string;
}

/** Whether a name at the top of a template's folder is the template's own, and so is never sent. */
export function isOwnFile(name: string): boolean {
  return TEMPLATE_FILES.includes(name) || README_OR_GATE.test(name) || name === ".git";
}

/** It is not masked. A file in no known encoding is read a byte at a time. */
export function textOfFile({ bytes }: ContextFile): string {
  const { text, fault } = decode(bytes);
  return fault ? Buffer.from(bytes).toString("latin1") : text;
}

export function digestOf(dockerfile: string, files: readonly ContextFile[]): string {
  const hash = createHash("sha256").update(`${dockerfile}\0`);
  for (const { path, mode, bytes } of files)
    hash.update(`${path}\0${mode.toString(8)} ${bytes.length}\0`).update(bytes);
  return `sha256:${hash.digest("hex")}`;
}

/** A template folder's files, less its own and those that git ignores, which no review has seen. */
export function contextFiles(
  tree: Tree,
  top: string,
  isWanted: (path: string) => boolean = () => true,
): ContextFile[] | Invalid {
  const reader = new Reader(tree, top, isWanted);
  try {
    reader.addFolder(top, ignoredIn(tree, top));
    return reader.files.sort((a, b) => (a.path < b.path ? -1 : 1));
  } catch (error) {
    if (error instanceof SandpactError) throw error;
    return new Invalid(
      `the build context cannot hold ${quote(reader.at)}: ${whyUnreadable(error)}`,
    );
  }
}

class Reader {
  readonly files: ContextFile[] = [];
  /** What it read last, and so what an error is about. */
  at = ".";
  #entriesLeft = MOST_ENTRIES;
  #bytesLeft = MOST_MIB * 2 ** 20;

  constructor(
    private readonly tree: Tree,
    private readonly top: string,
    private readonly isWanted: (path: string) => boolean,
  ) {}

  addFolder(folder: string, ignore: GitIgnore | undefined): void {
    for (const entry of this.tree.list(folder)) {
      const path = join(folder, entry.name);
      if ((folder === this.top && isOwnFile(entry.name)) || !this.isWanted(path)) continue;
      if (ignore?.ignores(path, entry.kind === "folder" && !entry.isLink)) continue;
      this.#admit(path, entry);
      if (entry.kind === "folder") this.addFolder(path, ignore?.within(path));
      else this.#addFile(path);
    }
  }

  #admit(path: string, { name, isLink }: Entry): void {
    this.at = labelOf({ cwd: this.top }, path);
    if (isLink) throw new Error("it is a link");
    if (name === ".git") throw new Error("it belongs to another repository");
    if (this.#entriesLeft-- === 0)
      throw new Error(`the limit is ${MOST_ENTRIES} files and folders`);
  }

  #addFile(path: string): void {
    const bytes = this.tree.read(path, this.#bytesLeft);
    if (!bytes) throw new Error(`the limit is ${MOST_MIB} MiB in all`);
    this.#bytesLeft -= bytes.length;
    this.files.push({ path: this.at, bytes, mode: this.tree.isExecutable(path) ? 0o755 : 0o644 });
  }
}

function ignoredIn(tree: Tree, folder: string): GitIgnore | undefined {
  if (tree.isAllTracked) return undefined;
  const [top, ...below] = [...upToGitTop(tree, folder)].reverse();
  if (top === undefined || !isGitTop(tree, top)) return undefined;
  return below.reduce(
    (ignore, step) => ignore.within(step, { isAskedFor: true }),
    GitIgnore.at(tree, top),
  );
}
