import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { PassThrough, type Readable } from "node:stream";
import { spawnGit } from "../host/git.js";
import type { Checkout } from "../source/checkout.js";
import { type Git, gitFailure, IDENTITY, runGit, splitNul, tryGit } from "./git.js";
import { bytesOf } from "./names.js";

export interface TreeEntry {
  readonly mode: string;
  readonly id: string;
}

export type Tree = Map<string, TreeEntry>;

export const MODE = { file: "100644", program: "100755", link: "120000", submodule: "160000" };

export const fileMode = (bits: number) => (bits & 0o100 ? MODE.program : MODE.file);

/** These outrank every .gitattributes, so a file's bytes are its blob's bytes. */
const VERBATIM =
  "* -text -eol -filter -ident -working-tree-encoding -export-ignore -export-subst\n";

const storePath = (folder: string) => resolve(folder, "git");

/** The run's own git directory. Only the host writes it, and no setting of the user's reaches it. */
export function storeIn(folder: string): Git {
  const cwd = storePath(folder);
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_"));
  const env = {
    ...Object.fromEntries(inherited),
    HOME: cwd,
    XDG_CONFIG_HOME: cwd,
    GIT_DIR: cwd,
    // git knows this name on Windows too, and refuses the one that Node gives there.
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
    // Otherwise glibc grows and trims git's heap for each object, which doubles the time to pack.
    MALLOC_TOP_PAD_: String(4 * 2 ** 20),
  };
  return { cwd, env };
}

/** Makes the store, and returns the names of its files, which also start the guest's `.git`. */
export async function createStore(
  folder: string,
  checkout: Checkout,
  base: string | null,
): Promise<string[]> {
  const names = writeSettings(folder, checkout, base);
  if (!base) return names;
  const store = storeIn(folder);
  const borrowing = borrowingFrom(checkout, store);
  const indexing = tryGit(borrowing, ["read-tree", base]);
  const pack = await packBase(borrowing, base).catch(async (error) => {
    await indexing;
    throw error;
  });
  const { ok, stderr } = await indexing;
  if (!ok) throw gitFailure(["read-tree"], stderr);
  return [...names, ...pack, "index"];
}

/** The store, which then also reads the checkout's objects. It never fetches one. */
export function borrowingFrom({ gitDir }: Checkout, store: Git): Git {
  const objects = `"${join(gitDir, "objects").replace(/["\\]/g, "\\$&")}"`;
  return { ...store, env: { ...store.env, GIT_ALTERNATE_OBJECT_DIRECTORIES: objects } };
}

function writeSettings(folder: string, checkout: Checkout, base: string | null): string[] {
  const isSha1 = checkout.objectFormat === "sha1";
  const config = [
    `[core]\nrepositoryformatversion = ${isSha1 ? 0 : 1}`,
    "bigFileThreshold = 16m\ncompression = 1\nprotectHFS = true",
    `[user]\nname = ${IDENTITY.name}\nemail = ${IDENTITY.email}`,
    isSha1 ? "" : `[extensions]\nobjectformat = ${checkout.objectFormat}\n`,
  ];
  const files = {
    HEAD: "ref: refs/heads/sandbox\n",
    config: config.join("\n"),
    "info/attributes": VERBATIM,
    ...(base && { shallow: `${base}\n`, "refs/heads/sandbox": `${base}\n` }),
  };
  const at = (name: string) => join(storePath(folder), name);
  for (const name of ["objects/pack", "refs/heads", "info"])
    mkdirSync(at(name), { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(at(name), text);
  return Object.keys(files);
}

/** Copies the base commit, without its history, and returns the names of the pack's files. */
async function packBase(borrowing: Git, base: string): Promise<string[]> {
  const stem = "objects/pack/pack";
  const args = ["pack-objects", "-q", "--revs", "--window=0", "--no-use-bitmap-index", stem];
  const { ok, stdout, stderr } = await tryGit(borrowing, args, { input: `${base}\n` });
  const hint = `\nif this is a partial clone, check out ${base} once to fetch its files`;
  if (!ok) throw gitFailure(args, stderr.includes("unable to read") ? stderr + hint : stderr);
  const id = stdout.trim();
  return [`${stem}-${id}.pack`, `${stem}-${id}.idx`];
}

export const emptyTree = (store: Git) => runGit(store, ["mktree"]);

export async function readTree(store: Git, commit: string | null): Promise<Tree> {
  const listing = commit ? await runGit(store, ["ls-tree", "-r", "-z", commit]) : "";
  return new Map(
    splitNul(listing).map((line) => {
      const tab = line.indexOf("\t");
      const [mode = "", , id = ""] = line.slice(0, tab).split(" ");
      return [line.slice(tab + 1), { mode, id }];
    }),
  );
}

/** `unheld` are the paths that git would not take. */
export async function writeTree(store: Git, files: Tree) {
  rmSync(join(store.cwd, "index"), { force: true });
  // Sorted, since git inserts each entry into an array.
  const lines = [...files]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, { mode, id }]) => `${mode} ${id}\t${path}\0`);
  await runGit(store, ["update-index", "-z", "--index-info"], { input: bytesOf(lines.join("")) });
  const [tree, listing] = await Promise.all([
    runGit(store, ["write-tree"]),
    runGit(store, ["ls-files", "-z"]),
  ]);
  const held = new Set(splitNul(listing));
  return { tree, unheld: [...files.keys()].filter((path) => !held.has(path)) };
}

/** Gives `unpack` a tar of the tree, with these files of the store's as its `.git`. */
export async function sendArchive<T>(
  store: Git,
  tree: string,
  gitFiles: readonly string[],
  unpack: (tar?: Readable) => Promise<T>,
): Promise<T> {
  const what = [...asGuestGit(gitFiles), "--prefix=", tree];
  const args = ["-c", "tar.umask=022", "archive", "--format=tar", ...what];
  const { child, ended } = spawnGit(store, args);
  try {
    // Node discards the output of a child that ends before anything reads it.
    const unpacked = await unpack(child.stdout?.pipe(new PassThrough()));
    // tar need not read the padding.
    child.stdout?.unpipe().resume();
    const { ok, stderr } = await ended;
    if (!ok) throw gitFailure(args, stderr);
    return unpacked;
  } finally {
    child.stdout?.destroy();
  }
}

/** `git archive` flags that add the store's files as `.git`. */
function asGuestGit(names: readonly string[]): string[] {
  return names.flatMap((name) => [
    `--prefix=${join(".git", dirname(name))}/`,
    `--add-file=${name}`,
  ]);
}

/** Removes all that only `keepBranch` still needs. The patch stays. */
export function tidyWorkspace(folder: string): void {
  rmSync(storePath(folder), { recursive: true, force: true });
}
