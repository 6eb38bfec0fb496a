import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve, sep } from "node:path";
import { PassThrough } from "node:stream";
import { SandpactError } from "../finding/error.js";
import { quote } from "../finding/words.js";
import { spawnGit } from "../host/git.js";
import type { Checkout } from "../source/checkout.js";
import { currentBranch, resolveBase, uncommittedPaths } from "./checkout.js";
import { type Git, gitFailure, splitNul, tryGit } from "./git.js";
import { isGitFolder, noteOn, pathIn, rawOf, staysInside } from "./names.js";
import { asGuestGit, createStore, emptyTree, MODE, readTree, storeIn, type Tree } from "./store.js";
import { type Exec, inGuest } from "./transport.js";
import { upload } from "./upload.js";

export interface WorkspaceRequest {
  /** Without one, the command gets an empty folder. */
  readonly checkout?: Checkout;
  readonly base?: string;
  /** Files and folders to add as they are on disk, named from where the user stands. */
  readonly copy: readonly string[];
  /** Where the user stands when there is no checkout. */
  readonly cwd?: string;
  /** The run's own folder on the host. */
  readonly folder: string;
}

export interface Workspace {
  /** Where the command starts. */
  readonly guestPath: string;
  readonly guestTop: string;
  /** Null with no checkout, or one with no commit. */
  readonly base: string | null;
  readonly notes: string[];
  readonly checkout?: Checkout;
  /** The branch that was checked out at the start. */
  readonly startedOn?: string;
  readonly baseFiles: Tree;
  readonly copiedFiles: Tree;
}

/** A folder that is already there may be a mount, or the image's own. */
const ENTER_NEW_FOLDER = `set -e
cd "\${HOME:-/tmp}"
name=workspace
while [ -e "$name" ]; do name=\${name}_; done
mkdir "$name"
cd "$name"
pwd`;

const UNPACK = `${ENTER_NEW_FOLDER}
tar -xmof -
mkdir -p .git/objects .git/refs "./$1"`;

const PURPOSE = "put the workspace into the sandbox";

const isPrivate = (name: string) => isGitFolder(rawOf(name)) || name === ".sandpact";

export async function sendWorkspace(exec: Exec, request: WorkspaceRequest): Promise<Workspace> {
  const { checkout } = request;
  if (!checkout && request.base !== undefined)
    throw new SandpactError("usage", "--base needs a workspace, made from a git repository");
  const from = realpathSync(checkout?.top ?? request.cwd ?? ".");
  const prefix = checkout?.prefix ?? "";
  const paths = request.copy.map((path) => pathToCopy(from, prefix, path));
  const sent = checkout ? await sendCommit(exec, checkout, request) : await makeEmptyFolder(exec);
  const { uncommitted, ...workspace } = sent;
  const to = sent.guestTop;
  const copying = { from, paths, to, skips: isPrivate, objectFormat: checkout?.objectFormat };
  const copiedFiles: Tree = paths.length > 0 ? await upload(exec, copying) : new Map();
  const isCopied = (path: string) =>
    paths.some((copied) => copied === "." || `${path}/`.startsWith(`${rawOf(copied)}/`));
  // A copy only adds, so it cannot bring a deletion.
  const leftOut = uncommitted.filter((path) => !isCopied(path) || !existsSync(pathIn(from, path)));
  return {
    ...workspace,
    guestPath: posix.resolve(to, prefix),
    notes: [...noteOn("uncommitted work is left out (--copy adds it)", leftOut), ...sent.notes],
    checkout,
    copiedFiles,
  };
}

function pathToCopy(top: string, prefix: string, named: string): string {
  const refuse = (why: string) => new SandpactError("usage", `--copy ${quote(named)} ${why}`);
  const full = resolve(top, prefix, named);
  if (!lstatSync(full, { throwIfNoEntry: false })) throw refuse("does not exist");
  const real = join(realpathSync(dirname(full)), basename(full));
  const path = relative(top, real).split(sep).join("/");
  if (path === "") return ".";
  if (!staysInside(path)) throw refuse(`is outside ${top}`);
  if (path.split("/").some(isPrivate)) throw refuse("is in .git or .sandpact, which stay here");
  return path;
}

const folderIn = (printed: Buffer) => printed.toString().trimEnd().split("\n").at(-1) ?? "";

async function makeEmptyFolder(exec: Exec) {
  const guestTop = folderIn(await inGuest(exec, { purpose: PURPOSE, text: ENTER_NEW_FOLDER }));
  return { guestTop, base: null, baseFiles: new Map(), notes: [], uncommitted: [] };
}

async function sendCommit(exec: Exec, checkout: Checkout, request: WorkspaceRequest) {
  const base = await resolveBase(checkout, request.base);
  const store = storeIn(request.folder);
  const gitFiles = await createStore(request.folder, checkout, base);
  const tree = base ?? (await emptyTree(store));
  const [guestTop, baseFiles, uncommitted, pointers, startedOn] = await Promise.all([
    sendArchive(exec, store, [...asGuestGit(gitFiles), "--prefix=", tree], checkout.prefix),
    readTree(store, base),
    uncommittedPaths(checkout),
    lfsAttributes(store, tree),
    currentBranch(checkout),
  ]);
  const submodules = [...baseFiles].filter(([, { mode }]) => mode === MODE.submodule);
  const notes = [
    ...(base ? [] : ["the repository has no commit yet, so the workspace starts empty"]),
    ...noteOn("submodules are empty folders", new Map(submodules).keys()),
    ...noteOn("Git LFS files are pointers, not their content; see", pointers),
  ];
  return { guestTop, base, baseFiles, notes, uncommitted, startedOn };
}

async function sendArchive(exec: Exec, store: Git, what: string[], prefix: string) {
  const args = ["-c", "tar.umask=022", "archive", "--format=tar", ...what];
  const { child, ended } = spawnGit(store, args);
  // Node discards the output of a child that ends before anything reads it.
  const stdin = child.stdout?.pipe(new PassThrough());
  try {
    const script = { purpose: PURPOSE, text: UNPACK, args: [prefix] };
    const printed = await inGuest(exec, script, { stdin });
    // tar need not read the padding.
    child.stdout?.unpipe().resume();
    const { ok, stderr } = await ended;
    if (!ok) throw gitFailure(args, stderr);
    return folderIn(printed);
  } finally {
    child.stdout?.destroy();
  }
}

async function lfsAttributes(store: Git, tree: string): Promise<string[]> {
  const args = ["grep", "-lzF", "filter=lfs", tree, "--", ":(glob)**/.gitattributes"];
  return splitNul((await tryGit(store, args)).stdout).map((line) => line.slice(tree.length + 1));
}
