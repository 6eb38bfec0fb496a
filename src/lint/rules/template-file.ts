import { join } from "node:path";
import { SourceFile, startOf } from "../../finding/place.js";
import { closest, listed, quote } from "../../finding/words.js";
import { ARCHIVE, existing, TEMPLATE_FILES } from "../../registry/layout.js";
import { labelOf } from "../../source/tree.js";
import type { Rule } from "../rule.js";

export const templateFile: Rule = {
  id: "template-file",
  category: "form",
  severity: "error",
  locked: true,
  summary: "Each subfolder of a templates folder holds exactly one template file.",
  why: "With none, a misnamed template goes unchecked. With two, a reviewer may read the one that is not used.",
  help: `Keep one ${listed(TEMPLATE_FILES, "or")} in a folder named after its id.`,

  *template({ file, fileNames, entries, problems }) {
    if (fileNames.length > 1)
      yield { at: startOf(file), message: `the folder has ${listed(fileNames)}` };
    if (fileNames.length > 0 || problems.length > 0) return;
    const misnamed = entries.find(({ name }) => closest(name, TEMPLATE_FILES));
    const hint = misnamed ? `; is ${quote(misnamed.name)} misnamed?` : "";
    yield { at: startOf(file), message: `the folder has no template file${hint}` };
  },

  registry: (registry, { project: { tree } }) =>
    [registry, join(registry, ARCHIVE)]
      .flatMap((folder) => existing(tree, folder, TEMPLATE_FILES))
      .map((path) => ({
        at: startOf(new SourceFile(path, labelOf(tree, path))),
        message: "this template has no folder of its own, so it is not checked",
      })),
};
