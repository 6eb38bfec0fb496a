import { lstatSync, readdirSync, realpathSync } from "node:fs";
import { join, posix } from "node:path";
import { pathsMatching } from "../../source/glob.js";
import { type Entry, type Tree as Listing, labelOf } from "../../source/tree.js";
import { runGit } from "../git.js";
import { bytesOf, rawOf, textOf } from "../names.js";
import { isPrivate, type Packed, pathToCopy } from "../send.js";
import { MODE } from "../store.js";

/**
 * Puts the files that `cacheKey` matches into the run's store as one tree. That tree is both the key
 * and all that set-up is given, so a file that is saved meanwhile cannot make the two differ.
 */
export async function keyFiles(packed: Packed, copy: readonly string[], key: readonly string[]) {
  const { checkout, baseFiles } = packed;
  const top = realpathSync(checkout.top);
  const copied = new Set(
    copy.flatMap((named) => filesUnder(top, pathToCopy(top, checkout.prefix, named))).map(rawOf),
  );
  const committed = [...baseFiles].filter(([, { mode }]) => mode !== MODE.submodule);
  const names = new Names([...committed.map(([path]) => path), ...copied]);
  const matches = key.map((pattern) => names.matching(pattern));
  const chosen = new Set(matches.flat());

  const env = { ...packed.store.env, GIT_INDEX_FILE: join(packed.store.cwd, "key-index") };
  const git = { cwd: top, env };
  const lines = committed
    .filter(([path]) => chosen.has(path))
    .map(([path, { mode, id }]) => `${mode} ${id}\t${path}\0`);
  await runGit(git, ["update-index", "-z", "--index-info"], { input: bytesOf(lines.join("")) });
  const onDisk = [...copied].filter((path) => chosen.has(path)).map((path) => `${path}\0`);
  if (onDisk.length > 0)
    await runGit(git, ["update-index", "--add", "--replace", "-z", "--stdin"], {
      input: bytesOf(onDisk.join("")),
    });
  return {
    tree: await runGit(git, ["write-tree"]),
    unmatched: key.filter((_, index) => matches[index]?.length === 0),
  };
}

function filesUnder(top: string, path: string): string[] {
  const stats = lstatSync(join(top, path));
  if (!stats.isDirectory()) return stats.isFile() || stats.isSymbolicLink() ? [path] : [];
  return readdirSync(join(top, path))
    .filter((name) => !isPrivate(name))
    .flatMap((name) => filesUnder(top, posix.join(path, name)));
}

/** The workspace's names, for a glob to walk. */
class Names implements Listing {
  readonly cwd = "/workspace";
  readonly #files: Map<string, string>;
  readonly #folders = new Map<string, Set<string>>([[".", new Set()]]);

  constructor(paths: readonly string[]) {
    this.#files = new Map(paths.map((raw) => [textOf(raw), raw]));
    for (const path of this.#files.keys()) this.#add(path);
  }

  /** A folder stands for all its files. A name such as `[id]` is first taken as it is. */
  matching(pattern: string): string[] {
    const exact = this.#filesAt(pattern);
    if (exact.length > 0) return exact;
    return pathsMatching(this, pattern).flatMap((path) => this.#filesAt(path));
  }

  kind(path: string) {
    const name = labelOf(this, path);
    if (this.#folders.has(name)) return "folder";
    return this.#files.has(name) ? "file" : undefined;
  }

  list(path: string): Entry[] {
    return [...(this.#folders.get(labelOf(this, path)) ?? [])].map((child) => ({
      name: posix.basename(child),
      kind: this.#folders.has(child) ? "folder" : "file",
      isLink: false,
    }));
  }

  isExecutable(): boolean {
    return false;
  }

  read(): never {
    throw new Error("it holds only names");
  }

  #add(path: string): void {
    const parent = posix.dirname(path);
    if (this.#folders.get(parent)?.add(path)) return;
    this.#folders.set(parent, new Set([path]));
    this.#add(parent);
  }

  #filesAt(named: string): string[] {
    const path = posix.join(named, ".").replace(/\/$/, "");
    const children = this.#folders.get(path);
    if (children) return [...children].flatMap((child) => this.#filesAt(child));
    const file = this.#files.get(path);
    return file === undefined ? [] : [file];
  }
}
