import { basename, dirname, join } from "node:path";
import type { Tree } from "../../../source/tree.js";
import type { NativeFormat } from "../../sandbox.js";
import { SettingsFolder } from "../settings-folder.js";
import { checkKeys } from "./keys.js";
import { layersAbove, mergeTables } from "./layers.js";
import { readPermissions } from "./permissions.js";
import { readApprovals, readEnvironment } from "./policies.js";
import { readPrograms } from "./programs.js";
import { parseRules } from "./rule-syntax.js";
import { grantRules } from "./rules.js";

const isRules = (fileName: string) => fileName.endsWith(".rules");

export const codexFormat: NativeFormat = {
  name: "codex",
  mayRead: (fileName) => ["config.toml", "hooks.json"].includes(fileName) || isRules(fileName),
  read(path, context) {
    const home = isRules(path) ? dirname(dirname(path)) : dirname(path);
    if (basename(home) !== ".codex") return undefined;
    const folder = new SettingsFolder("Codex", dirname(home), path, context);
    const rulesIn = (project: string) =>
      ruleFiles(context.tree, project).filter((name) => folder.has(join(project, name)));
    // The first reads them all. Were each to do so, many files would take quadratic time.
    // One that the first would pass over, such as a link out of the repository, is read by itself.
    if (isRules(path) && folder.files.inputs.admits(path) && !isFirstRules(path, folder))
      return undefined;
    const own = {
      config: folder.open(".codex/config.toml"),
      hooks: folder.open(".codex/hooks.json"),
      rules: rulesIn(folder.project).map((name) => folder.open(name, parseRules)),
    };
    const layers = [...layersAbove(folder, rulesIn), own];
    const { tally } = folder;
    const tables = layers.map(({ config }) => config?.node);
    const top = tally.read(mergeTables(tables, own.config.key));
    const isMentioned = checkKeys(own.config, tally);
    const rules = layers.flatMap((layer) => layer.rules);
    if (readPermissions(top, layers, folder)) {
      readApprovals(top, tally);
      grantRules(rules, tally);
      readEnvironment(top.get("shell_environment_policy"), tally);
    }
    readPrograms(top, layers, tally);
    return folder.result(isMentioned || own.rules.length > 0);
  },
};

const firstRules = new WeakMap<Tree, Map<string, string | undefined>>();

function isFirstRules(path: string, folder: SettingsFolder): boolean {
  const { files, project } = folder;
  const known = firstRules.get(files.tree) ?? new Map<string, string | undefined>();
  firstRules.set(files.tree, known);
  if (!known.has(project)) {
    const paths = ruleFiles(files.tree, project).map((name) => join(project, name));
    known.set(
      project,
      paths.find((each) => files.inputs.admits(each)),
    );
  }
  return known.get(project) === path;
}

function ruleFiles(tree: Tree, project: string): string[] {
  try {
    const names = tree.list(join(project, ".codex/rules")).map(({ name }) => name);
    return names.filter(isRules).map((name) => `.codex/rules/${name}`);
  } catch {
    // Most projects have no such folder, and the search reports one that cannot be listed.
    return [];
  }
}
