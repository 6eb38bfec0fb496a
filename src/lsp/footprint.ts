import { dirname } from "node:path";
import type { Tree } from "../source/tree.js";

/** What checks have looked at. Any file may bear on them, but most that change, such as a build's, do not. */
export class Footprint {
  /** What is asked of it is noted. */
  readonly tree: Tree;
  /** With all the folders above them. */
  readonly #asked = new Set<string>();
  readonly #listed = new Set<string>();

  constructor(inner: Tree) {
    // An editor reports a change where it really is, and not at a link to it.
    const namesOf = (path: string) => [path, inner.realPath?.(path) ?? path];
    this.tree = {
      ...inner,
      kind: (path) => {
        this.#note(path);
        return inner.kind(path);
      },
      read: (path, limit) => {
        for (const name of namesOf(path)) this.#note(name);
        return inner.read(path, limit);
      },
      list: (path) => {
        for (const name of namesOf(path)) {
          this.#note(name);
          this.#listed.add(name);
        }
        return inner.list(path);
      },
    };
  }

  /** Whether a check could come out otherwise, now that a path was edited, or else made or removed. */
  holds(path: string, isEdit: boolean): boolean {
    return this.#asked.has(path) || (!isEdit && this.#listed.has(dirname(path)));
  }

  #note(path: string): void {
    for (let up = path; !this.#asked.has(up); up = dirname(up)) this.#asked.add(up);
  }
}
