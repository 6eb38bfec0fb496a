import { basename, dirname, join, parse, relative, sep } from "node:path";
import { SandpactError } from "../finding/error.js";
import { git } from "../host/git.js";
import { byName, type Entry, type EntryKind, isWithin, type Tree } from "./tree.js";

interface GitObject {
  readonly mode: string;
  readonly id: string;
  /** The submodule's repository, if that is where it is stored. */
  readonly gitDir?: string;
  readonly load?: Unstored["load"];
}

/** A file or a link that git does not hold yet. */
export interface Unstored {
  readonly isLink: boolean;
  readonly isExecutable?: boolean;
  /** Undefined if it has more than `limit` bytes. */
  readonly load: (limit: number) => Uint8Array | undefined;
}

export type ListedFile = GitObject & { readonly name: string };

/** The files of a commit or of the index. */
export interface Listing {
  /** What messages call it, such as "the git index". */
  readonly name: string;
  readonly top: string;
  /** Each file, link and submodule, by its path from the top. */
  readonly files: Iterable<ListedFile>;
  /** As a folder, a submodule is reported wherever it could hide something. */
  readonly submoduleKind: "folder" | "other";
}

export const FOLDER = "040000";
const FILE = "100644";
const PROGRAM = "100755";
export const LINK = "120000";
export const SUBMODULE = "160000";
const MOST_LINKS = 40;
const LARGEST_PREFETCH = 64 * 1024;

function modeOf({ isLink, isExecutable }: Unstored): string {
  if (isLink) return LINK;
  return isExecutable ? PROGRAM : FILE;
}

/**
 * Files that git holds, at the paths that they would have if they were checked out. It reads git's
 * objects, so the working tree is not touched and no filter or hook runs.
 */
export class GitTree implements Tree {
  readonly isAllTracked = true;
  readonly #objects = new Map<string, GitObject>();
  readonly #children = new Map<string, string[]>();
  readonly #contents = new Map<string, Buffer>();

  constructor(
    readonly cwd: string,
    readonly listing: Listing,
  ) {
    const { top, files } = listing;
    for (const path of [top, join(top, ".git")]) this.#objects.set(path, { mode: FOLDER, id: "" });
    for (const file of files) this.#add(join(top, file.name), file);
  }

  kind(path: string): EntryKind | undefined {
    const mode = this.#objectAt(path)?.mode;
    if (mode === undefined) return this.#isBrokenLink(path) ? "other" : undefined;
    if (mode === SUBMODULE) return this.listing.submoduleKind;
    return mode === FOLDER ? "folder" : "file";
  }

  list(path: string): Entry[] {
    const { name } = this.listing;
    const mode = this.#objectAt(path)?.mode;
    if (mode === SUBMODULE) throw new Error(`it is a submodule, whose files are not in ${name}`);
    if (mode !== FOLDER) throw new Error(`it is not a folder in ${name}`);
    return (this.#children.get(this.#follow(path) ?? "") ?? [])
      .map((child) => ({
        name: basename(child),
        kind: this.kind(child) ?? "other",
        isLink: this.#objects.get(child)?.mode === LINK,
      }))
      .sort(byName);
  }

  read(path: string, limit: number): Uint8Array | undefined {
    const object = this.#objectAt(path);
    if (object && this.kind(path) === "file") return this.#content(object, limit);
    const what = this.#isBrokenLink(path) ? "a link to nothing" : "not a file";
    throw new Error(`it is ${what} in ${this.listing.name}`);
  }

  isExecutable(path: string): boolean {
    return this.#objectAt(path)?.mode === PROGRAM;
  }

  /** The same tree without all that is outside a folder. A link to there then leads to nothing. */
  under(folder: string): GitTree {
    const { top, files } = this.listing;
    const inside = [...files].filter(({ name }) => isWithin(join(top, name), folder));
    return new GitTree(this.cwd, { ...this.listing, files: inside });
  }

  /** The same tree with other files under some names. Undefined removes one. */
  edited(edits: ReadonlyMap<string, Unstored | undefined>): GitTree {
    const kept = [...this.listing.files].filter(({ name }) => !edits.has(name));
    const added = [...edits].flatMap(([name, file]) =>
      file ? { name, mode: modeOf(file), id: "", load: file.load } : [],
    );
    return new GitTree(this.cwd, { ...this.listing, files: [...kept, ...added] });
  }

  /** Reads the small files at or under some paths at once, where each would cost its own git processes. */
  prefetch(paths: readonly string[]): void {
    const roots = new Set(paths.map((path) => this.#follow(path)));
    const isWanted = (path: string): boolean =>
      roots.has(path) || (dirname(path) !== path && isWanted(dirname(path)));
    const wanted = [...this.#objects].filter(
      ([path, { mode, load }]) => !load && mode !== FOLDER && mode !== SUBMODULE && isWanted(path),
    );
    const objects = wanted.map(([, object]) => object).filter(({ id }) => !this.#contents.has(id));
    for (const gitDir of new Set(objects.map((object) => object.gitDir))) {
      const ids = objects.flatMap((object) => (object.gitDir === gitDir ? object.id : []));
      this.#fetch(ids, LARGEST_PREFETCH, gitDir);
    }
  }

  /** What each link holds, by its path. */
  links(): Map<string, string> {
    const links = [...this.#objects].filter(([, { mode, gitDir }]) => mode === LINK && !gitDir);
    if (links.length > 0)
      this.#fetch(
        links.map(([, { id }]) => id),
        Infinity,
      );
    return new Map(links.map(([path, link]) => [path, String(this.#content(link, Infinity))]));
  }

  #add(path: string, object: GitObject): void {
    const parent = dirname(path);
    if (!this.#objects.has(parent)) this.#add(parent, { mode: FOLDER, id: "" });
    this.#objects.set(path, object);
    if (!this.#children.has(parent)) this.#children.set(parent, []);
    this.#children.get(parent)?.push(path);
  }

  #objectAt(path: string): GitObject | undefined {
    return this.#objects.get(this.#follow(path) ?? "");
  }

  #isBrokenLink(path: string): boolean {
    const folder = this.#follow(dirname(path));
    return (
      folder !== undefined &&
      this.#objects.has(join(folder, basename(path))) &&
      !this.#objectAt(path)
    );
  }

  #content({ id, load, gitDir }: GitObject, limit: number): Buffer | undefined {
    if (load) {
      const bytes = load(limit);
      return bytes && Buffer.from(bytes);
    }
    if (!this.#contents.has(id)) this.#fetch([id], limit, gitDir);
    const content = this.#contents.get(id);
    return content && content.length <= limit ? content : undefined;
  }

  /** Reads those of the objects that have at most `limit` bytes. */
  #fetch(ids: readonly string[], limit: number, gitDir?: string): void {
    const batch = (option: string, names: readonly string[]) =>
      this.#git(
        [...(gitDir ? ["--git-dir", gitDir] : []), "cat-file", "--buffer", option],
        names.map((name) => `${name}\n`).join(""),
      );
    const headers = batch("--batch-check", ids).toString().split("\n");
    const objects = ids.map((id, index) => {
      const [, type, size] = headers[index]?.split(" ") ?? [];
      if (type === "blob") return { id, size: Number(size) };
      throw new SandpactError(
        "usage",
        `git lacks the object ${id} of ${this.listing.name}; fetch it without a filter`,
      );
    });
    const small = objects.filter(({ size }) => size <= limit);
    const output = batch(
      "--batch",
      small.map(({ id }) => id),
    );
    let offset = 0;
    for (const { id, size } of small) {
      const start = output.indexOf("\n", offset) + 1;
      this.#contents.set(id, output.subarray(start, start + size));
      offset = start + size + 1;
    }
  }

  /** The path with its links resolved; undefined if it loops, leaves the repository or leads to nothing. */
  #follow(path: string): string | undefined {
    const { top } = this.listing;
    const mode = this.#objects.get(path)?.mode;
    if (mode !== undefined && mode !== LINK) return path;
    // Most questions are about a file that a plain folder lacks.
    const isPlain = mode === undefined && /\w$/.test(path);
    if (isPlain && this.#objects.get(dirname(path))?.mode === FOLDER) return undefined;
    const end = this.#walk(top, relative(top, path).split(sep), { linksLeft: MOST_LINKS });
    return end !== undefined && isWithin(end, top) ? end : undefined;
  }

  /** Step by step, as the system does it: after a link, `..` is the parent of where it leads. */
  #walk(from: string, steps: readonly string[], budget: { linksLeft: number }): string | undefined {
    let current: string | undefined = from;
    for (const step of steps) {
      if (current === undefined) break;
      const next: string = join(current, step);
      const object = this.#objects.get(next);
      if (object?.mode !== LINK) {
        current = object || isWithin(this.listing.top, next) ? next : undefined;
        continue;
      }
      if (budget.linksLeft-- <= 0) return undefined;
      const target = String(this.#content(object, Infinity));
      current = this.#walk(parse(target).root || current, target.split("/"), budget);
    }
    return current;
  }

  #git(args: readonly string[], input: string): Buffer {
    const output = git(this.listing.top, args, input);
    if (output) return output;
    throw new SandpactError("usage", `git cannot read ${this.listing.name}; run \`git fetch\``);
  }
}
