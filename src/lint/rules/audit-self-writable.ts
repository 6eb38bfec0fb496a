import { posix } from "node:path";
import { formatGrant } from "../../envelope/grant.js";
import { placeKey } from "../../finding/place.js";
import { listed } from "../../finding/words.js";
import { rootOf } from "../../native/root.js";
import type { NativeSandbox } from "../../native/sandbox.js";
import type { Project } from "../../registry/project.js";
import { approvalPaths, rewritable } from "../../registry/rewritable.js";
import { labelOf } from "../../source/tree.js";
import { ifSandboxMentioned } from "../agents.js";
import { type Rule, type RuleFault, remarksOfKind } from "../rule.js";

export const auditSelfWritable: Rule = {
  id: "audit-self-writable",
  category: "audit",
  severity: "warning",
  summary:
    "A sandbox cannot rewrite its own config, the git hooks, or sandpact's templates and config.",
  why: "It could give itself more access on its next start, write a gate, or leave a hook that git then runs on the host.",
  help: "Mount each of these read-only over the workspace: the config's folder, .git/hooks, .git/config, and any templates folder and sandpact.yaml.",

  *native(sandbox, { project }) {
    const ofApprovals = new Map(
      approvalFaults(sandbox, project).map((fault) => [placeKey(fault.at), fault]),
    );
    // One mount gives one finding, and it keeps the subject that waivers know it by.
    for (const remark of remarksOfKind("self-writable")(sandbox)) {
      const also = ofApprovals.get(placeKey(remark.at));
      ofApprovals.delete(placeKey(remark.at));
      yield also ? { ...remark, message: `${remark.message}; ${also.message}` } : remark;
    }
    yield* ofApprovals.values();
  },

  agent: ifSandboxMentioned(remarksOfKind("self-writable")),
};

function approvalFaults({ at, granted }: NativeSandbox, project: Project): RuleFault[] {
  const writable = granted.flatMap(({ grant, ...rest }) =>
    grant.kind === "mount" && grant.mode === "rw" ? { ...rest, grant } : [],
  );
  const guarded = writable.length > 0 ? approvalPaths(project) : [];
  if (guarded.length === 0) return [];
  const root = rootOf(project.tree, at.file.path);
  const targets = new Set(
    granted.flatMap(({ guestPath }) => (guestPath ? posix.resolve("/", guestPath) : [])),
  );
  return writable.flatMap(({ grant, guestPath, at }) => {
    const names = rewritable(guarded, { path: grant.path, guestPath }, root, targets).map((path) =>
      labelOf({ cwd: root }, path),
    );
    const message = `${formatGrant(grant)} lets the sandbox write to ${listed(names)}, where sandboxes are approved`;
    return names.length > 0 ? { at, subject: names.join(", "), message } : [];
  });
}
