import { readDocument } from "../../document/read.js";
import { devcontainerPath } from "../../registry/devcontainer-file.js";
import { isCopied } from "../../registry/layout.js";
import { runtimeOf } from "../../runtimes/planned.js";
import { isWithin } from "../../source/tree.js";
import type { Rule } from "../rule.js";

export const devcontainerMissing: Rule = {
  id: "devcontainer-missing",
  category: "form",
  severity: "error",
  summary: "A devcontainer template has a devcontainer.json that can be read.",
  why: "That file is what boots. An inline copy under `devcontainerJson` does not stand in for it.",
  help: "Put a devcontainer.json beside the template, or set devcontainerJson to a path inside the project.",

  *template(template, { project: { tree, config } }) {
    const named = template.fields.get("devcontainerJson");
    if (!runtimeOf(template)?.needsDevcontainerFile || named.isUnreadable || template.isMoved)
      return;
    const at = typeof named.value === "string" ? named.place : template.fields.get("runtime").place;
    const path = devcontainerPath(template);
    if (!path || !tree.kind(path)) {
      yield { at, message: "the template's devcontainer.json does not exist" };
    } else if (!isWithin(path, config.root) && !template.folder.builtIn && !isCopied(path)) {
      yield { at, message: "the template's devcontainer.json is outside the root" };
    } else {
      const { root, problems } = readDocument(tree, path);
      const related = [{ at, message: "the template needs this file" }];
      yield* problems.map((problem) => ({
        ...problem,
        related,
        help: problem.help ?? "Correct the file.",
      }));
      if (root.kind === "scalar" || root.kind === "list")
        yield { at: root.place, message: "the file is not a JSON object", related };
    }
  },
};
