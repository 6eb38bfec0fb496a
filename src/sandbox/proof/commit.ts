import { git } from "../../host/git.js";
import { isForeignBuiltIn, type Selected } from "../../project/select.js";
import { commitTree } from "../../source/commit.js";
import type { Tree } from "../../source/tree.js";
import type { Booted } from "./statement.js";
import { checkoutAround, isSameVersion, type Version, versionOf } from "./subject.js";

interface Head {
  readonly id: string;
  tree?: Tree;
}

/** Compares templates with HEAD, which is read once for each root. */
export class Heads {
  readonly #byRoot = new Map<string, Head | undefined>();

  commitOf(selected: Selected, booted: Version): Booted["commit"] {
    const { root } = selected.project.config;
    if (isForeignBuiltIn(selected)) return null;
    if (!this.#byRoot.has(root)) this.#byRoot.set(root, headOf(root));
    const head = this.#byRoot.get(root);
    return head ? { id: head.id, differs: !holds(head, selected, booted) } : null;
  }
}

function headOf(root: string): Head | undefined {
  const found = checkoutAround(root) && git(root, ["rev-parse", "--verify", "HEAD^{commit}"]);
  return found && { id: found.toString().trim() };
}

function holds(head: Head, { project, template }: Selected, booted: Version): boolean {
  try {
    head.tree ??= commitTree(project.config.root, head.id);
    const committed = project.over(head.tree).load(template.folder);
    return (
      isSameVersion(versionOf(committed), booted) &&
      committed.gate?.file.text === template.gate?.file.text
    );
  } catch {
    // A commit that cannot be read is not known to hold it.
    return false;
  }
}
