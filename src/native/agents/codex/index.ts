import { basename, dirname, join } from "node:path";
import type { Tree } from "../../../source/tree.js";
import type { NativeFormat } from "../../sandbox.js";
import { SettingsFolder } from "../settings-folder.js";
import { readApprovals, readEnvironment, readHostCommands } from "./around.js";
import { checkKeys } from "./keys.js";
import { layersAbove, mergeTables } from "./layers.js";
import { readPermissions } from "./permissions.js";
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
    if (isRules(path) && !isFirstRules(path, folder)) return undefined;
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
    readHostCommands(top, layers, tally);
    return folder.result(isMentioned || own.rules.length > 0);
  },
};

function isFirstRules(path: string, folder: SettingsFolder): boolean {
  const paths = ruleFiles(folder.files.tree, folder.project);
  const first = paths.find((name) => folder.has(join(folder.project, name)));
  return first !== undefined && join(folder.project, first) === path;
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
