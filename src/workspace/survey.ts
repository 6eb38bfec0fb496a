import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join, posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../finding/error.js";
import { ConnectionLost } from "../runtimes/driver.js";
import { readArchive } from "./archive.js";
import { type Git, gitFailure, splitNul, tryGit } from "./git.js";
import { type Entry, type GuestTree, gitQuestion, listFolders, packFiles } from "./guest-tree.js";
import {
  bytesOf,
  foldersOf,
  isAtOrBelow,
  isGitFolder,
  parentOf,
  pathIn,
  repositoryOf,
  staysInside,
} from "./names.js";
import type { Workspace } from "./send.js";
import { withoutSetupRules } from "./setup-rules.js";
import { MODE } from "./store.js";
import { downloadText } from "./transport.js";

/** What became of each path that the command left. */
export interface Survey {
  /** With submodules, which stay at their commits while their folders are there. */
  readonly unchanged: string[];
  readonly touched: Entry[];
  readonly ignored: string[];
  /** What a set-up's cachePaths hold that the base does not. It is not entered. */
  readonly cached: Entry[];
  readonly nestedRepositories: string[];
  readonly inSubmodules: string[];
  /** Paths that leave the tree, and what git cannot hold, such as a pipe. */
  readonly refused: string[];
  /** Why it may have missed paths, so that none can be taken for deleted. */
  readonly gaps: string[];
  readonly errors: string[];
}

const MOST_IGNORE_BYTES = 2 ** 24;
/** Leaves room for a checkout's own path, within the system's limit. */
const LONGEST_PATH = 3072;
const MOST_LEVELS_AHEAD = 8;

const depthOf = (path: string) => (path ? path.split("/").length : 0);
const isIgnoreFile = ({ path, type, size }: Pick<Entry, "path" | "size"> & { type: string }) =>
  type === "file" && posix.basename(path) === ".gitignore" && size <= MOST_IGNORE_BYTES;

/** Whether no patch can hold this path: it is of set-up's cachePaths, and the base does not have it. */
export function isOnlyCached({ baseFiles, setup }: Workspace): (path: string) => boolean {
  const isCached = isAtOrBelow(setup?.cachePaths ?? []);
  const folders = foldersOf([...baseFiles.keys()].filter(isCached));
  return (path) => isCached(path) && !baseFiles.has(path) && !folders.has(path);
}

/**
 * Chooses what belongs in the result, as `git add --all` would, from names and stamps alone. It goes
 * down a level at a time, so that it never enters what is ignored. The guest needs no git: the host's
 * judges each name, in a work tree that holds the guest's .gitignore files and nothing else.
 */
export class Surveyor {
  readonly #found: Survey = {
    ...{ unchanged: [], touched: [], ignored: [], nestedRepositories: [] },
    ...{ cached: [], inSubmodules: [], refused: [], gaps: [], errors: [] },
  };
  readonly #gap = (reason: string) => void this.#found.gaps.push(reason);
  readonly #contents = new Map<string, Entry[]>();
  readonly #unreadRules: string[] = [];
  /** Holds a work tree with the guest's rules, and one that lacks those of set-up. */
  readonly #rules: string;
  readonly #isOnlyCached: (path: string) => boolean;
  #hasSetupRules = false;
  #foldersAtStart?: Set<string>;
  #levelsAhead = 2;
  #tracked?: Set<string>;

  /** `archive` is scratch. For a workspace with no stamps, it is left holding the whole tree. */
  constructor(
    private readonly tree: GuestTree,
    private readonly workspace: Workspace,
    private readonly store: Git,
    private readonly archive: string,
  ) {
    this.#rules = join(archive, "../ignore-tree");
    this.#isOnlyCached = isOnlyCached(workspace);
  }

  async survey(): Promise<Survey> {
    const { baseFiles } = this.workspace;
    const baseFolders = foldersOf(
      [...baseFiles.keys()].map((path) => (this.#isSubmodule(path) ? `${path}/` : path)),
    );
    const isNew = (entry: Entry) =>
      !(entry.type === "directory" ? baseFolders : baseFiles).has(entry.path) &&
      !this.#isUnchanged(entry);
    try {
      await this.#start([...baseFolders].sort());
      for (let level = [""]; level.length > 0; ) {
        const entries = (await this.#entriesIn(level)).filter((entry) => this.#admits(entry));
        level = this.#classify(entries, await this.#ignoredAmong(entries.filter(isNew)));
      }
      return this.#found;
    } finally {
      rmSync(this.#rules, { recursive: true, force: true });
    }
  }

  /** Gives the folders to enter next. */
  #classify(entries: readonly Entry[], ignored: ReadonlySet<string>): string[] {
    const folders = new Set<string>();
    for (const entry of entries) {
      const { path, type } = entry;
      if (ignored.has(path)) this.#found.ignored.push(path);
      else if (type === "other") this.#found.refused.push(path);
      else if (this.#isUnchanged(entry)) this.#found.unchanged.push(path);
      else if (type !== "directory") this.#found.touched.push(entry);
      else if (this.#isSubmodule(path)) this.#keepSubmodule(path);
      else folders.add(path);
    }
    return [...folders];
  }

  #isUnchanged({ path, stamp }: Entry): boolean {
    return this.workspace.stamps?.get(path) === stamp;
  }

  #isSubmodule(path: string): boolean {
    return this.workspace.baseFiles.get(path)?.mode === MODE.submodule;
  }

  /** One question covers every folder that went in, so most surveys need no second. */
  async #start(folders: readonly string[]): Promise<void> {
    if (!this.workspace.stamps) return this.#add(await this.#fetchRules());
    for (const folder of folders) this.#contents.set(folder, []);
    this.#add(await listFolders(this.tree, folders, 1, this.#gap));
  }

  #add(entries: readonly Entry[]): void {
    for (const entry of entries) {
      const parent = parentOf(entry.path);
      if (!staysInside(entry.path)) this.#found.refused.push(entry.path);
      else if (!this.#contents.get(parent)?.push(entry)) this.#contents.set(parent, [entry]);
    }
  }

  async #entriesIn(level: readonly string[]): Promise<Entry[]> {
    const unlisted = level.filter((folder) => !this.#contents.has(folder));
    if (unlisted.length > 0 && this.workspace.stamps) await this.#listAhead(unlisted);
    return level.flatMap((folder) => this.#contents.get(folder) ?? []);
  }

  /** Looks further each time, so that a deep tree takes few questions. */
  async #listAhead(folders: readonly string[]): Promise<void> {
    let depth = this.#levelsAhead;
    this.#levelsAhead = Math.min(depth * 2, MOST_LEVELS_AHEAD);
    let isShort = false;
    let entries = await listFolders(this.tree, folders, depth, () => {
      isShort = true;
    });
    // What it missed may lie in a folder that proves to be ignored.
    if (isShort) {
      depth = 1;
      entries = await listFolders(this.tree, folders, depth, this.#gap);
    }
    const bottom = depthOf(folders[0] ?? "") + depth;
    for (const { path, type } of entries)
      if (type === "directory" && depthOf(path) < bottom) this.#contents.set(path, []);
    this.#add(entries);
  }

  #admits(entry: Entry): boolean {
    const { path } = entry;
    if (isGitFolder(path.slice(path.lastIndexOf("/") + 1))) {
      if (path.includes("/")) this.#found.nestedRepositories.push(parentOf(path));
      return false;
    }
    if (this.#isOnlyCached(path)) {
      if (!this.#isUnchanged(entry)) this.#found.cached.push(entry);
      return false;
    }
    if (path.length > LONGEST_PATH) {
      this.#found.refused.push(path);
      return false;
    }
    if (this.workspace.stamps && isIgnoreFile(entry)) this.#unreadRules.push(path);
    return true;
  }

  #keepSubmodule(path: string): void {
    this.#found.unchanged.push(path);
    for (const entry of this.#contents.get(path) ?? []) this.#found.inSubmodules.push(entry.path);
  }

  /** Lays out the .gitignore files among these, or in the whole tree, and gives all that came. */
  async #fetchRules(paths?: readonly string[]): Promise<Entry[]> {
    await packFiles(this.tree, paths, this.archive, this.#gap);
    const entries: Entry[] = [];
    const laid = new Map<string, Buffer>();
    for await (const entry of readArchive(await open(this.archive))) {
      const { path, size, target } = entry;
      const kind = entry.type === "link" ? "file" : entry.type;
      const type = kind === "directory" || kind === "file" || kind === "symlink" ? kind : "other";
      entries.push({ path, type, size, stamp: "unknown" });
      const isSafe = staysInside(path) && repositoryOf(path) === undefined;
      if (!isSafe || path.length > LONGEST_PATH || !isIgnoreFile({ path, type, size })) continue;
      const rules = laid.get(target) ?? (await buffer(entry.content));
      laid.set(path, rules);
      const own = await withoutSetupRules(rules, path, this.workspace, this.store);
      this.#hasSetupRules ||= own !== rules;
      for (const [top, text] of Object.entries({ all: rules, own })) {
        mkdirSync(pathIn(join(this.#rules, top), parentOf(path)), { recursive: true });
        writeFileSync(pathIn(join(this.#rules, top), path), text);
      }
    }
    return entries;
  }

  async #ignoredAmong(entries: readonly Entry[]): Promise<Set<string>> {
    if (entries.length === 0) return new Set();
    if (this.#unreadRules.length > 0) await this.#fetchRules(this.#unreadRules.splice(0));
    const ofSetup = new Set(entries.filter((entry) => this.#isUnderSetupRules(entry)));
    const others = entries.filter((entry) => !ofSetup.has(entry));
    const ignored = [
      ...(await this.#ignoredBy("all", [...ofSetup])),
      ...(await this.#ignoredBy("own", others)),
    ];
    if (ignored.length > 0) this.#tracked ??= await this.#askTracked();
    return new Set(ignored.filter((path) => !this.#tracked?.has(path)));
  }

  /** Set-up's rules hold only for a folder that it filled, such as a venv. */
  #isUnderSetupRules({ path, type }: Entry): boolean {
    if (!this.#hasSetupRules || type !== "directory") return false;
    this.#foldersAtStart ??= foldersOf(this.workspace.stamps?.keys() ?? []);
    return this.#foldersAtStart.has(path);
  }

  async #ignoredBy(rules: "all" | "own", entries: readonly Entry[]): Promise<string[]> {
    if (entries.length === 0) return [];
    const cwd = join(this.#rules, rules);
    // A pattern that ends in a slash matches only what git finds to be a folder.
    for (const { path, type } of [{ path: "", type: "directory" }, ...entries])
      if (type === "directory") mkdirSync(pathIn(cwd, path), { recursive: true });
    const args = ["check-ignore", "--no-index", "-z", "--stdin"];
    // Without the ./ a leading colon would be read as pathspec magic.
    const input = bytesOf(entries.map(({ path }) => `./${path}\0`).join(""));
    const { ok, stdout, stderr } = await tryGit({ ...this.store, cwd }, args, {
      input,
    });
    // It also fails, in silence, when nothing is ignored.
    if (!ok && stderr) throw gitFailure(args, stderr);
    return splitNul(stdout).map((path) => path.slice("./".length));
  }

  /** What the guest's git tracks, with the folders that lead there. */
  async #askTracked(): Promise<Set<string>> {
    try {
      const files = splitNul(await downloadText(this.tree, gitQuestion(this.tree, "tracked")));
      return new Set([...files, ...foldersOf(files)]);
    } catch (error) {
      if (error instanceof ConnectionLost) throw error;
      this.#found.errors.push(messageOf(error));
      return new Set();
    }
  }
}
