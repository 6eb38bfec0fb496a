import { existsSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { git, gitOutput } from "../host/git.js";
import { type ListedFile, SUBMODULE } from "./git-tree.js";
import { isWithin, labelOf } from "./tree.js";

/** `unadded` is what `git add` would take. `untracked` is ignored, or outside the repository. */
export type Origin = "tracked" | "unadded" | "submodule" | "untracked";

/** What git knows of the files in a working tree. */
export class Tracking {
  /** The index. A sparse checkout leaves some of its files out. */
  readonly files: readonly (ListedFile & { readonly isLeftOut: boolean })[];
  readonly #tracked: ReadonlySet<string>;
  readonly #unadded: ReadonlySet<string>;
  readonly #submodules: readonly string[];
  readonly #realTop: string;

  constructor(readonly top: string) {
    const list = (...options: string[]) =>
      gitOutput(top, ["ls-files", "-z", ...options], "--base needs a working tree");
    this.files = Array.from(
      list("-t", "--stage").matchAll(/(\S) (\d+) (\w+) \d\t([^\0]+)/g),
      ([, tag, mode = "", id = "", name = ""]) => ({ mode, id, name, isLeftOut: tag === "S" }),
    );
    this.#tracked = new Set(this.files.map(({ name }) => name));
    this.#submodules = this.files.flatMap(({ mode, name }) => (mode === SUBMODULE ? name : []));
    this.#unadded = new Set(
      list("--others", "--exclude-standard", "--exclude=node_modules/").split("\0"),
    );
    this.#realTop = realpathSync.native(top);
  }

  /** Clones and work trees that stand in this one, and are no part of it. */
  get nestedRepositories(): string[] {
    const folders = [...this.#unadded].filter((name) => name.endsWith("/"));
    return folders.map((name) => join(this.top, name.slice(0, -1)));
  }

  /** A path with its links followed, still spelt from `top`. */
  resolved(path: string): string {
    if (!existsSync(path)) return path;
    return join(this.top, relative(this.#realTop, realpathSync.native(path)));
  }

  /** Where the file that a path leads to comes from. */
  originOf(path: string): Origin {
    const real = this.resolved(path);
    const name = labelOf({ cwd: this.top }, real);
    if (this.#submodules.some((each) => isWithin(real, join(this.top, each)))) return "submodule";
    if (this.#tracked.has(name)) return "tracked";
    return real === path && this.#unadded.has(name) ? "unadded" : "untracked";
  }

  /** Whether git has, or would add, anything at or below where a path leads. */
  holdsAnyOf(path: string): boolean {
    const real = this.resolved(path);
    const overlaps = (name: string) => name !== "" && isWithin(join(this.top, name), real);
    return (
      this.originOf(path) === "submodule" || [...this.#tracked, ...this.#unadded].some(overlaps)
    );
  }

  /** Those of some files whose text an attribute makes git rewrite as it checks them out. */
  converted(names: readonly string[]): string[] {
    if (names.length === 0) return [];
    const args = ["check-attr", "-z", "--stdin", "ident", "working-tree-encoding"];
    const answers = git(this.top, args, names.join("\0"))?.toString();
    if (answers === undefined) return [...names];
    const found = Array.from(answers.matchAll(/([^\0]+)\0[^\0]+\0([^\0]*)\0/g));
    const set = found.filter(([, , value]) => value !== "unspecified" && value !== "unset");
    return [...new Set(set.map(([, name = ""]) => name))];
  }

  isCheckedOut({ name, id }: ListedFile): boolean {
    const head = git(this.top, ["--git-dir", join(this.top, name, ".git"), "rev-parse", "HEAD"]);
    return head?.toString().trim() === id;
  }
}
