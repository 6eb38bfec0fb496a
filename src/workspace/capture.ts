import { existsSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf, messageOf, SandpactError } from "../finding/error.js";
import { ConnectionLost } from "../runtimes/driver.js";
import { runGit, splitNul, tryGit, userGit } from "./git.js";
import { type Entry, type GuestTree, gitQuestion, packFiles } from "./guest-tree.js";
import { bytesOf, foldersOf, isAtOrBelow, noteOn, textOf } from "./names.js";
import { receive } from "./receive.js";
import { PATCH_FLAGS } from "./runs/change.js";
import type { Workspace } from "./send.js";
import { createStore, emptyTree, storeIn, type Tree, type TreeEntry, writeTree } from "./store.js";
import { type Survey, Surveyor } from "./survey.js";
import { downloadText, type Exec, MOST_GIB } from "./transport.js";

export interface Captured {
  /** The patch's path. Null when nothing changed, or there was no checkout. */
  readonly patch: string | null;
  /** The tree that the command left, in the run's store. Null when it is the base's. */
  readonly tree: string | null;
  /** A renamed file is here under both names. */
  readonly changed: string[];
  readonly notes: string[];
  /** The steps that failed, though a patch was made of the rest. */
  readonly errors: string[];
}

const NO_PLACE = /^E(?:NOSPC|DQUOT|ROFS|ACCES|NOENT|FBIG|IO)$/;
/** Where a runtime cannot stop background processes, a file may vanish as it is read. */
const TRIES = 3;
/** A tar's headers and padding, at most, for each file. */
const TAR_OVERHEAD = 8192;

/** Where the work goes when the run's folder has no room: the sandbox is about to go. */
const spareFolders = (folder: string) =>
  [...new Set([tmpdir(), "/var/tmp", "/dev/shm"])]
    .filter(existsSync)
    .map((spare) => join(spare, `sandpact-tree-${basename(folder)}`));

/** Removes what a capture had written when it was killed. */
export function clearCapture(folder: string): void {
  const parts = ["tree.tar", "ignore-tree", "change.patch.part"].map((name) => join(folder, name));
  for (const path of [...parts, ...spareFolders(folder)])
    rmSync(path, { recursive: true, force: true });
}

/** Saves all that the command changed, committed or not, as one patch against the base. */
export async function captureWorkspace(
  exec: Exec,
  workspace: Workspace,
  folder: string,
): Promise<Captured> {
  const { checkout, base } = workspace;
  if (!checkout) return { patch: null, tree: null, changed: [], notes: [], errors: [] };
  const tree = { ...workspace, exec };
  const store = storeIn(folder);
  const spares = spareFolders(folder);
  let archive = resolve(folder, "tree.tar");
  const discard = () =>
    rmSync(dirname(archive) === resolve(folder) ? archive : dirname(archive), {
      recursive: true,
      force: true,
    });

  async function bringOut(tries = TRIES): Promise<Survey> {
    try {
      // Not recursive, so that it cannot be a folder that someone else has made.
      if (dirname(archive) !== resolve(folder)) mkdirSync(dirname(archive), { mode: 0o700 });
      const survey = await new Surveyor(tree, workspace, store, archive).survey();
      const missed = workspace.stamps ? await fetchTouched(tree, survey, archive) : [];
      if (tries === 1 || survey.gaps.length + missed.length === 0)
        return { ...survey, errors: [...survey.errors, ...missed] };
      discard();
      return await bringOut(tries - 1);
    } catch (error) {
      const spare = NO_PLACE.test(codeOf(error) ?? "") && spares.shift();
      if (!spare) throw error;
      discard();
      archive = join(spare, "tree.tar");
      return bringOut();
    }
  }

  try {
    // `git clean -x` removes it.
    if (!existsSync(store.cwd)) await createStore(folder, checkout, base);
    const survey = await bringOut();
    const unmerged = await downloadText(tree, gitQuestion(tree, "unmerged")).catch((error) => {
      if (error instanceof ConnectionLost) throw error;
      survey.errors.push(messageOf(error));
      return "";
    });
    const received = existsSync(archive) ? await receive(store, archive) : new Map();
    const { files, errors } = resultOf(workspace, survey, received);
    const { unheld, paths, ...written } = await writePatch(workspace, folder, files);
    discard();
    const comesBack = isAtOrBelow(workspace.kept ?? []);
    const notes = [
      ...noteOn(
        "ignored files are left out",
        survey.ignored.filter((path) => !comesBack(path)),
      ),
      ...(await noteOnCached(
        checkout.top,
        survey.cached.filter(({ path }) => !comesBack(path)),
      )),
      ...noteOn(
        "nested repositories come as plain files, without history",
        survey.nestedRepositories,
      ),
      ...noteOn(
        "branches and stashes that are not merged into HEAD are left out",
        unmerged.match(/.+/g) ?? [],
      ),
      ...noteOn("files inside submodules are left out", survey.inSubmodules),
      ...noteOn("paths that git cannot hold are left out", [...survey.refused, ...unheld]),
      ...noteOnCopies(workspace, paths),
      ...noteOnSetup(
        workspace,
        paths.filter((path) => files.has(path)),
      ),
    ];
    return { ...written, changed: paths.map(textOf), notes, errors };
  } catch (error) {
    if (error instanceof ConnectionLost) {
      discard();
      throw error;
    }
    const isKept = statSync(archive, { throwIfNoEntry: false })?.size;
    if (!isKept) discard();
    const kept = isKept ? `what came out is kept in ${archive}` : "nothing came out";
    throw new SandpactError("provider", `no patch was made: ${messageOf(error)}; ${kept}`);
  }
}

/** The smallest files first, so that one which is too large costs no other. It gives what failed. */
export async function fetchTouched(
  tree: GuestTree,
  survey: Survey,
  archive: string,
): Promise<string[]> {
  const failures: string[] = [];
  const [fitting, tooLarge]: [string[], string[]] = [[], []];
  let room = MOST_GIB * 2 ** 30 * 0.99;
  for (const { path, size } of survey.touched.toSorted((a: Entry, b: Entry) => a.size - b.size)) {
    room -= size + TAR_OVERHEAD;
    (room > 0 ? fitting : tooLarge).push(path);
  }
  survey.errors.push(...noteOn(`at most ${MOST_GIB} GiB can leave the sandbox`, tooLarge));
  if (fitting.length === 0) rmSync(archive, { force: true });
  else await packFiles(tree, fitting, archive, (reason) => failures.push(reason));
  return failures;
}

export const isSame = (a?: TreeEntry, b?: TreeEntry) => a?.id === b?.id && a?.mode === b?.mode;

/** What could not be read stays as the base has it, since it must not pass for deleted. */
function resultOf(workspace: Workspace, survey: Survey, received: Tree) {
  const { baseFiles, copiedFiles, setup } = workspace;
  const given: Tree = new Map([
    ...copiedFiles,
    ...(setup?.written ?? []).map((file) => [file.path, file] as const),
  ]);
  const files: Tree = new Map(survey.gaps.length > 0 ? baseFiles : []);
  const keepBase = (path: string) => {
    const committed = baseFiles.get(path);
    if (committed) files.set(path, committed);
  };
  const missing: string[] = [];
  for (const path of survey.unchanged) keepBase(path);
  for (const { path } of survey.touched) {
    const entry = received.get(path);
    if (!entry) missing.push(path);
    if (!entry || isSame(entry, given.get(path))) keepBase(path);
    else files.set(path, entry);
  }
  for (const path of hiddenBySetup(workspace, files)) keepBase(path);
  const errors = [
    ...survey.gaps.map((gap) => `${gap}; the patch may lack files, and deletes none`),
    ...survey.errors,
    ...noteOn("the patch lacks files that did not come out", missing),
  ];
  return { files, errors };
}

/** The base's files that set-up removed, unless the command's own are in their way. */
function hiddenBySetup({ setup }: Workspace, files: Tree): string[] {
  if (!setup) return [];
  const folders = foldersOf(files.keys());
  const isFree = (path: string) =>
    !folders.has(path) && ![path, ...foldersOf([path])].some((each) => files.has(each));
  return setup.removed.filter(isFree);
}

async function writePatch({ base, baseFiles }: Workspace, folder: string, files: Tree) {
  const unchanged = { patch: null, tree: null, paths: [], unheld: [] };
  const isBase = ([path, entry]: [string, TreeEntry]) => isSame(entry, baseFiles.get(path));
  if (files.size === baseFiles.size && [...files].every(isBase)) return unchanged;
  const store = storeIn(folder);
  const { tree, unheld } = await writeTree(store, files);
  const trees = [base ?? (await emptyTree(store)), tree];
  const paths = splitNul(await runGit(store, ["diff-tree", "-r", "-z", "--name-only", ...trees]));
  if (paths.length === 0) return { ...unchanged, unheld };
  const patch = resolve(folder, "change.patch");
  const into = `${patch}.part`;
  try {
    await runGit(store, ["diff-tree", ...PATCH_FLAGS, ...trees], { into });
    renameSync(into, patch);
  } finally {
    rmSync(into, { force: true });
  }
  return { patch, tree, paths, unheld };
}

/** Nobody expects an ignored folder in a patch. The checkout's rules tell, at no cost in the sandbox. */
async function noteOnCached(top: string, cached: readonly Entry[]) {
  if (cached.length === 0) return [];
  const nameOf = ({ path, type }: Entry) => `./${path}${type === "directory" ? "/" : ""}`;
  const input = bytesOf(cached.map((entry) => `${nameOf(entry)}\0`).join(""));
  const args = ["check-ignore", "--no-index", "-z", "--stdin"];
  const asked = await tryGit(userGit(top), args, { input }).catch(() => undefined);
  const ignored = new Set(splitNul(asked?.stdout ?? ""));
  return noteOn(
    "set-up's cachePaths are left out of the patch, with any change to them",
    cached.filter((entry) => !ignored.has(nameOf(entry))).map(({ path }) => path),
  );
}

function noteOnSetup({ setup }: Workspace, changed: readonly string[]) {
  const written = new Set(setup?.written.map(({ path }) => path));
  const what = "the command changed files that set-up wrote, so the patch holds the work of both";
  return noteOn(
    what,
    changed.filter((path) => written.has(path)),
  );
}

function noteOnCopies({ copiedFiles, baseFiles }: Workspace, changed: readonly string[]) {
  const holdsUserWork = (path: string) =>
    copiedFiles.has(path) && copiedFiles.get(path)?.id !== baseFiles.get(path)?.id;
  const what = "the patch also holds your uncommitted work, so stash that before you apply it";
  return noteOn(what, changed.filter(holdsUserWork));
}
