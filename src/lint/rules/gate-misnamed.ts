import { join } from "node:path";
import { SourceFile, startOf } from "../../finding/place.js";
import { gateNames } from "../../registry/gate.js";
import { labelOf } from "../../source/tree.js";
import type { Rule } from "../rule.js";

export const gateMisnamed: Rule = {
  id: "gate-misnamed",
  category: "gate",
  severity: "warning",
  summary: "A file that looks like a gate is named trust-gate-v{N}.md.",
  why: "Under any other name it is not read, so a gate that was meant to withdraw an approval would not.",
  help: "Name it trust-gate-v{N}.md, in lower case.",

  *template({ entries, folder }, { project }) {
    for (const entry of entries) {
      if (
        !/^trust[-_ ]?gate.*\.(?:md|markdown|txt)$/i.test(entry.name) ||
        gateNames([entry]).length > 0
      )
        continue;
      const path = join(folder.path, entry.name);
      yield {
        at: startOf(new SourceFile(path, labelOf(project.tree, path))),
        message: "this file is not read as a gate",
      };
    }
  },
};
