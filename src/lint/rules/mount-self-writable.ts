import { Invalid } from "../../envelope/invalid.js";
import { listed, quote } from "../../finding/words.js";
import { gitTopOf } from "../../native/docker/files.js";
import { approvalPaths, gitPaths, rewritable } from "../../registry/rewritable.js";
import { labelOf } from "../../source/tree.js";
import type { Rule } from "../rule.js";

export const mountSelfWritable: Rule = {
  id: "mount-self-writable",
  category: "access",
  severity: "warning",
  summary:
    "No writable mount exposes all or part of a templates folder, the config or the git hooks.",
  why: "The sandbox could widen a template, write the gate that approves it, or leave a hook that git then runs on the host.",
  help: "Mount a folder that holds only the work. `boot` and `run` refuse this mount, except in a dev container, which gets a copy.",
  yieldsTo: ["mount-forbidden", "mount-mode-conflict"],

  *template({ mounts, folder }, { project }) {
    if (folder.archived || !mounts.some(({ mode }) => mode === "rw")) return;
    const { root } = project.config;
    const top = gitTopOf(project.tree, root);
    const guarded = [...approvalPaths(project), ...(top ? gitPaths(top) : [])];
    const targets = new Set(mounts.flatMap(({ guestPath }) => guestPath ?? []));
    for (const { host, path, mode, guestPath } of mounts) {
      if (mode === "ro" || path instanceof Invalid) continue;
      const names = rewritable(guarded, { path, guestPath }, root, targets).map((file) =>
        labelOf({ cwd: root }, file),
      );
      if (names.length === 0) continue;
      yield {
        at: host.place,
        grants: [{ kind: "mount", mode, path }],
        message: `mounting ${quote(host.value)} lets the sandbox write to ${listed(names)}`,
      };
    }
  },
};
