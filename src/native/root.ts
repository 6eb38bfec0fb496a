import { basename, dirname } from "node:path";
import { CONFIG_FILES, existing } from "../registry/layout.js";
import { isGitTop, upToGitTop } from "../source/ancestors.js";
import type { Tree } from "../source/tree.js";
import { DEVCONTAINER_FOLDER } from "./walk.js";

const SETTINGS_FOLDERS = [DEVCONTAINER_FOLDER, ".claude", ".codex", ".cursor", ".gemini"];

/** The top of a file's repository. Outside one, the nearest folder that looks like a project's top. */
export function rootOf(tree: Tree, path: string): string {
  const above = [...upToGitTop(tree, dirname(path))];
  const top = above.at(-1);
  if (top && isGitTop(tree, top)) return top;
  const isProject = (folder: string, index: number) =>
    SETTINGS_FOLDERS.includes(basename(above[index - 1] ?? "")) ||
    existing(tree, folder, CONFIG_FILES).length > 0;
  return above.find(isProject) ?? dirname(path);
}
