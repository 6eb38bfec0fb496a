import { join } from "node:path";
import type { Fault } from "../../finding/finding.js";
import { SourceFile, startOf } from "../../finding/place.js";
import { ARCHIVE, CONFIG_FILES, entriesOf, existing } from "../../registry/layout.js";
import { type Entry, labelOf, type Tree } from "../../source/tree.js";
import type { Rule } from "../rule.js";

export const configMisplaced: Rule = {
  id: "config-misplaced",
  category: "form",
  severity: "error",
  locked: true,
  summary: "No sandpact.yaml is inside a templates folder.",
  why: "It is not read there, since a template's author could then choose the rules that the template is judged by.",
  help: "Move its settings to the sandpact.yaml above the templates folder.",

  registry: (registry, { project: { tree } }) =>
    [registry, join(registry, ARCHIVE)]
      .flatMap((folder) => existing(tree, folder, CONFIG_FILES))
      .map((path) => faultAt(tree, path)),

  template: ({ folder, entries }, { project: { tree } }) =>
    configsBelow(tree, folder.path, entries).map((path) => faultAt(tree, path)),
};

function configsBelow(tree: Tree, folder: string, entries: readonly Entry[]): string[] {
  return entries.flatMap(({ name, kind, isLink }) => {
    if (CONFIG_FILES.some((config) => config === name)) return join(folder, name);
    if (kind !== "folder" || isLink || name === "node_modules") return [];
    return configsBelow(tree, join(folder, name), entriesOf(tree, join(folder, name)));
  });
}

function faultAt(tree: Tree, path: string): Fault {
  return {
    at: startOf(new SourceFile(path, labelOf(tree, path))),
    message: "this config is inside a registry",
  };
}
