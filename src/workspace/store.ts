import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Checkout } from "../source/checkout.js";
import { type Git, gitFailure, IDENTITY, runGit, splitNul, tryGit } from "./git.js";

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
    GIT_CONFIG_GLOBAL: devNull,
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
  const objects = `"${join(checkout.gitDir, "objects").replace(/["\\]/g, "\\$&")}"`;
  const borrowing = { ...store, env: { ...store.env, GIT_ALTERNATE_OBJECT_DIRECTORIES: objects } };
  const indexing = tryGit(borrowing, ["read-tree", base]);
  const pack = await packBase(borrowing, base).catch(async (error) => {
    await indexing;
    throw error;
  });
  const { ok, stderr } = await indexing;
  if (!ok) throw gitFailure(["read-tree"], stderr);
  return [...names, ...pack, "index"];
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

/** `git archive` flags that add the store's files as `.git`. */
export function asGuestGit(names: readonly string[]): string[] {
  return names.flatMap((name) => [
    `--prefix=${join(".git", dirname(name))}/`,
    `--add-file=${name}`,
  ]);
}

/** Removes all that only `keepBranch` still needs. The patch stays. */
export function tidyWorkspace(folder: string): void {
  rmSync(storePath(folder), { recursive: true, force: true });
}
