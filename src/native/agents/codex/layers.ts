import { join } from "node:path";
import type { MapEntry, Node } from "../../../document/node.js";
import type { Parser } from "../../../document/read.js";
import type { Place } from "../../../finding/place.js";
import { upToGitTop } from "../../../source/ancestors.js";
import type { Setting } from "../../setting.js";
import type { SettingsFolder } from "../settings-folder.js";
import { parseRules } from "./rule-syntax.js";

/** What one `.codex` folder holds. */
export interface Layer {
  readonly config?: Setting;
  readonly hooks?: Setting;
  readonly rules: readonly Setting[];
}

/** The `.codex` folders from the top of the repository down to the one above the project. */
export function layersAbove(
  folder: SettingsFolder,
  rulesIn: (project: string) => string[],
): Layer[] {
  const { files, tally, project } = folder;
  // Outside a repository, Codex reads only the folder that it is started in.
  const above = files.gitTop ? [...upToGitTop(files.tree, project)].slice(1).reverse() : [];
  const open = (path: string, parser?: Parser) => {
    if (!files.inputs.add(path)) return undefined;
    const { root, problems } = folder.parse(path, parser);
    if (problems[0])
      tally.unresolved(files.nameOf(path), problems[0].at, "since that layer cannot be read");
    return tally.read(root);
  };
  return above.map((each) => ({
    config: open(join(each, ".codex/config.toml")),
    hooks: open(join(each, ".codex/hooks.json")),
    rules: rulesIn(each).flatMap((name) => open(join(each, name), parseRules) ?? []),
  }));
}

/** Tables merge at every depth. Any other value, a list too, replaces the one before it. */
export function mergeTables(tables: readonly (Node | undefined)[], place: Place): Node {
  const byName = new Map<string, MapEntry & { readonly merging: Node[] }>();
  for (const table of tables) {
    for (const [name, { key, node }] of table?.kind === "map" ? table.entries : []) {
      const before = byName.get(name);
      const merging = before?.node.kind === "map" && node.kind === "map" ? before.merging : [];
      merging.push(node);
      byName.set(name, { key, node, merging });
    }
  }
  const entries = new Map<string, MapEntry>();
  for (const [name, { key, node, merging }] of byName)
    entries.set(name, { key, node: merging.length > 1 ? mergeTables(merging, node.place) : node });
  return { kind: "map", place, entries };
}
