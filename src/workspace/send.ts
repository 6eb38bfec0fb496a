import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve, sep } from "node:path";
import type { Readable } from "node:stream";
import ENTER_WORKSPACE from "../../guest/enter-workspace.sh?raw";
import { SandpactError } from "../finding/error.js";
import { quote } from "../finding/words.js";
import type { Checkout } from "../source/checkout.js";
import { currentBranch, resolveBase, uncommittedPaths } from "./checkout.js";
import { type Git, splitNul, tryGit } from "./git.js";
import { type Stamps, takeStamps } from "./guest-tree.js";
import { isGitFolder, noteOn, pathIn, rawOf, staysInside } from "./names.js";
import {
  createStore,
  emptyTree,
  MODE,
  readTree,
  sendArchive,
  storeIn,
  type Tree,
  type TreeEntry,
} from "./store.js";
import { type Exec, endsInByte, inGuest } from "./transport.js";
import { upload } from "./upload.js";

export type Packed = Awaited<ReturnType<typeof packCommit>>;

interface WorkspaceRequest {
  /** Without one, the command gets an empty folder. */
  readonly packed?: Packed;
  /** Files and folders to add as they are on disk, named from where the user stands. */
  readonly copy: readonly string[];
  /** Where the user stands when there is no checkout. */
  readonly cwd?: string;
}

export interface Workspace {
  /** Where the command starts. */
  readonly guestPath: string;
  readonly guestTop: string;
  readonly carriesBytes: boolean;
  /** Null with no checkout, or one with no commit. */
  readonly base: string | null;
  readonly notes: string[];
  readonly checkout?: Checkout;
  /** The branch that was checked out at the start. */
  readonly startedOn?: string;
  readonly baseFiles: Tree;
  readonly copiedFiles: Tree;
  /** None where the sandbox cannot list its files. The whole tree must then come out. */
  readonly stamps?: Stamps;
  /** What `--keep` brings back, from the top. */
  readonly kept?: readonly string[];
  readonly setup?: FromSetup;
}

/** What a set-up did to the workspace, which is no part of the patch. */
interface FromSetup {
  readonly cachePaths: readonly string[];
  written: readonly (TreeEntry & { readonly path: string })[];
  removed: readonly string[];
}

const PURPOSE = "put the workspace into the sandbox";

export const isPrivate = (name: string) => isGitFolder(rawOf(name)) || name === ".sandpact";

export async function sendWorkspace(exec: Exec, request: WorkspaceRequest): Promise<Workspace> {
  const { packed } = request;
  const checkout = packed?.checkout;
  const from = realpathSync(checkout?.top ?? request.cwd ?? ".");
  const prefix = checkout?.prefix ?? "";
  const paths = request.copy.map((path) => pathToCopy(from, prefix, path));
  const sent = packed ? await sendCommit(exec, packed) : await enterWorkspace(exec);
  const {
    base = null,
    baseFiles = new Map(),
    uncommitted = [],
    notes = [],
    startedOn,
  } = packed ?? {};
  const to = sent.guestTop;
  const copying = { from, paths, to, skips: isPrivate, objectFormat: checkout?.objectFormat };
  const copiedFiles: Tree = paths.length > 0 ? await upload(exec, copying) : new Map();
  const stamps = checkout && (await takeStamps({ ...sent, exec }).catch(() => undefined));
  const isCopied = (path: string) =>
    paths.some((copied) => copied === "." || `${path}/`.startsWith(`${rawOf(copied)}/`));
  // A copy only adds, so it cannot bring a deletion.
  const leftOut = uncommitted.filter((path) => !isCopied(path) || !existsSync(pathIn(from, path)));
  return {
    ...{ ...sent, base, baseFiles, startedOn },
    guestPath: posix.resolve(to, prefix),
    notes: [...noteOn("uncommitted work is left out (--copy adds it)", leftOut), ...notes],
    checkout,
    copiedFiles,
    stamps,
  };
}

export function pathToCopy(top: string, prefix: string, named: string): string {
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

export async function enterWorkspace(exec: Exec, args: string[] = [], stdin?: Readable) {
  const { stdout } = await inGuest(
    exec,
    { purpose: PURPOSE, text: ENTER_WORKSPACE, args },
    { stdin },
  );
  return { guestTop: stdout.toString().split("\n").at(-2) ?? "", carriesBytes: endsInByte(stdout) };
}

/** All that can be done before there is a sandbox. `folder` is the run's own, on the host. */
export async function packCommit(checkout: Checkout, folder: string, ref?: string) {
  const looking = Promise.all([uncommittedPaths(checkout), currentBranch(checkout)]);
  // A failure waits for the packing to end, since the run's folder is then removed.
  looking.catch(() => {});
  const base = await resolveBase(checkout, ref);
  const store = storeIn(folder);
  const gitFiles = await createStore(folder, checkout, base);
  const tree = base ?? (await emptyTree(store));
  const baseFiles = await readTree(store, base);
  const hasAttributes = [...baseFiles.keys()].some((path) => path.endsWith(".gitattributes"));
  const pointers = hasAttributes ? await lfsAttributes(store, tree) : [];
  const submodules = [...baseFiles].filter(([, { mode }]) => mode === MODE.submodule);
  const notes = [
    ...(base ? [] : ["the repository has no commit yet, so the workspace starts empty"]),
    ...noteOn("submodules are empty folders", new Map(submodules).keys()),
    ...noteOn("Git LFS files are pointers, not their content; see", pointers),
  ];
  const [uncommitted, startedOn] = await looking;
  return { checkout, store, gitFiles, tree, base, baseFiles, notes, uncommitted, startedOn };
}

function sendCommit(exec: Exec, { checkout, store, gitFiles, tree }: Packed) {
  return sendArchive(store, tree, gitFiles, (stdin) =>
    enterWorkspace(exec, [checkout.prefix], stdin),
  );
}

/** Unpacks a tree of the run's store in a folder of the sandbox, with no `.git`. */
export async function sendTree(exec: Exec, { store }: Packed, tree: string, to: string) {
  const script = { purpose: PURPOSE, text: 'cd "$1" && tar -xmof -', args: [to] };
  await sendArchive(store, tree, [], (stdin) => inGuest(exec, script, { stdin }));
}

async function lfsAttributes(store: Git, tree: string): Promise<string[]> {
  const args = ["grep", "-lzF", "filter=lfs", tree, "--", ":(glob)**/.gitattributes"];
  return splitNul((await tryGit(store, args)).stdout).map((line) => line.slice(tree.length + 1));
}
