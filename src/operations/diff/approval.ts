import { basename } from "node:path";
import { toFinding } from "../../finding/finding.js";
import { type SourceFile, startOf } from "../../finding/place.js";
import { shellWord } from "../../finding/words.js";
import { gateUntracked } from "../../lint/refusals.js";
import { gateNames } from "../../registry/gate.js";
import { lineage, type Template } from "../../registry/template.js";
import { commitTree } from "../../source/commit.js";
import { differs } from "../../source/differs.js";
import type { Tracking } from "../../source/tracking.js";
import { labelOf, type Tree } from "../../source/tree.js";
import type { ApprovalCheck } from "./compare.js";
import type { Pair } from "./pairs.js";

interface Objection {
  readonly file: SourceFile;
  readonly message: string;
  readonly help?: string;
}

/** CODEOWNERS sees only the files that git tracks in this repository, so only those can approve. */
export function approvalCheck(tracking: Tracking, base: Tree, head: Tree): ApprovalCheck {
  const isEdited = (path: string, since = base) =>
    differs({ tree: since, path }, { tree: head, path });
  let committed: Tree | undefined;
  const isCommitted = (template: Template) => {
    committed ??= commitTree(head.cwd, "HEAD");
    const own = [...lineage(template)].filter(({ home }) => home.tree === head);
    return own.every(({ file }) => !isEdited(file.path, committed));
  };

  function ifForeign(file: SourceFile, what: string): Objection | undefined {
    const origin = tracking.originOf(file.path);
    if (origin === "submodule") return { file, message: `${what} is in a submodule` };
    if (origin === "untracked") return { file, message: `${what} is not tracked by git` };
    return undefined;
  }

  /** A gate that was there for another template, and that a new link now leads to. */
  function ifBorrowed(file: SourceFile): Objection | undefined {
    const real = tracking.resolved(file.path);
    const isSeen = isEdited(real) && gateNames([{ name: basename(real) }]).length > 0;
    if (real === file.path || !isEdited(file.path) || isSeen) return undefined;
    const message = `this gate is really ${labelOf(head, real)}, which the change only links to`;
    return { file, message };
  }

  /** Work that is not committed yet may be checked before `git add`, and no other. */
  function ifLeftOut(file: SourceFile, template: Template): Objection | undefined {
    if (tracking.originOf(file.path) !== "unadded" || !isCommitted(template)) return undefined;
    const message = "the template widens in a commit, but its gate has not been added to git";
    return { file, message, help: `Run \`git add ${shellWord(file.label)}\`.` };
  }

  function objectionTo({ before, after }: Pair, isWidened: boolean): Objection | undefined {
    if (!after || after.folder.archived) return undefined;
    const [old, gate] = [before?.gate?.file, after.gate?.file];
    const isNew = ({ path }: SourceFile) =>
      !old || differs({ tree: base, path: old.path }, { tree: head, path });
    const toGate =
      gate &&
      (isWidened || isNew(gate)) &&
      (ifForeign(gate, isWidened ? "the template widens, and its gate" : "this new gate") ??
        ifBorrowed(gate));
    if (toGate || !isWidened) return toGate || undefined;
    return ifForeign(after.file, "the template widens, and") ?? (gate && ifLeftOut(gate, after));
  }

  return (pair, isWidened) => {
    const objection = objectionTo(pair, isWidened);
    return objection
      ? [toFinding({ ...objection, at: startOf(objection.file) }, gateUntracked)]
      : [];
  };
}
