import { dirname, join, relative, sep } from "node:path";
import { GitIgnore } from "../../source/git-ignore.js";
import { isWithin, type Tree } from "../../source/tree.js";
import type { Input } from "../sandbox.js";

/** The files that feed a config. One that git ignores is the user's own, and never among them. */
export class Inputs {
  readonly #named = new Map<string, Input>();
  readonly #ignores = new Map<string, GitIgnore>();

  constructor(
    private readonly tree: Tree,
    private readonly top: string,
  ) {}

  get all(): Input[] {
    return [...this.#named.values()];
  }

  /** False if there is no such file that a commit holds or would take. */
  add(path: string, { isEnvFile }: Omit<Input, "path"> = {}): boolean {
    if (!this.admits(path)) return false;
    if (isEnvFile || !this.#named.has(path)) this.#named.set(path, { path, isEnvFile });
    return true;
  }

  admits(path: string): boolean {
    const { tree, top } = this;
    if (!isWithin(path, top) || tree.kind(path) !== "file") return false;
    if (tree.isAllTracked) return true;
    // A tracked link may lead to the user's own file.
    const [realTop = top, real = path] = [top, path].map((each) => tree.realPath?.(each));
    if (!isWithin(real, realTop)) return false;
    return [path, join(top, relative(realTop, real))].every(
      (each) => !relative(top, each).split(sep).includes(".git") && !this.ignores(each),
    );
  }

  ignores(path: string): boolean {
    return !this.tree.isAllTracked && this.#ignoredIn(dirname(path)).ignores(path, false);
  }

  #ignoredIn(folder: string): GitIgnore {
    const known =
      this.#ignores.get(folder) ??
      (folder === this.top
        ? GitIgnore.at(this.tree, folder)
        : this.#ignoredIn(dirname(folder)).within(folder));
    this.#ignores.set(folder, known);
    return known;
  }
}
