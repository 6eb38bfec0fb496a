import { basename, join } from "node:path";
import { readDocument, readText } from "../document/read.js";
import { closest } from "../finding/words.js";
import type { Tree } from "../source/tree.js";
import type { Config } from "./config.js";
import { gateNames } from "./gate.js";
import { DEFAULT_REGISTRY, existing, TEMPLATE_FILES, templatePaths } from "./layout.js";

/** Backstage, Kubernetes and CloudFormation also keep files named template.yaml. */
const ANOTHER_TOOLS = /^[ \t]*"?(?:apiVersion|AWSTemplateFormatVersion|Resources)"?:/m;

/** Empty, unreadable, or with a key of ours, unlike a mail in Jinja or a list of its parts. */
const BROKEN_OURS = /^\s*$|\b(?:runtime|compute|extends)"?:/;

/** Whether a folder that no config vouches for holds a sandbox template, even a broken one. */
export function looksLikeOurs(tree: Tree, folder: string, registry: string): boolean {
  const isUsual = basename(registry) === DEFAULT_REGISTRY;
  return existing(tree, folder, TEMPLATE_FILES).some((path) => {
    if (mentionsEnvelope(tree, path)) return true;
    // Escapes can hide a key from a search of the text.
    const { root, file } = readDocument(tree, path);
    if (root.kind !== "map") {
      const isLaidOut = BROKEN_OURS.test(file.text) || tree.kind(join(folder, "README.md"));
      return isUsual && Boolean(isLaidOut) && !ANOTHER_TOOLS.test(file.text);
    }
    const has = (...keys: string[]) => keys.some((key) => root.entries.has(key));
    return has("trustEnvelope") || (has("id") && has("extends", "compute"));
  });
}

/** A folder that a config lists is a registry. The default one may be a web application's. */
export function isRegistry(tree: Tree, config: Config, folder: string): boolean {
  const isDefault = config.settings.get("templates").isAbsent && config.registries.includes(folder);
  return !isDefault || holdsOurs(tree, folder);
}

export function holdsOurs(tree: Tree, registry: string): boolean {
  for (const folder of templatePaths(tree, registry))
    if (looksLikeOurs(tree, folder, registry) || mayHaveBeenOurs(tree, folder)) return true;
  return looksLikeOurs(tree, registry, "");
}

/** A gate or a misnamed template is left of it, or it cannot be read. */
function mayHaveBeenOurs(tree: Tree, folder: string): boolean {
  try {
    const entries = tree.list(folder);
    const misnamed = entries.filter(({ name }) => closest(name, TEMPLATE_FILES));
    return (
      gateNames(entries).length > 0 ||
      misnamed.some(({ name }) => mentionsEnvelope(tree, join(folder, name)))
    );
  } catch {
    return true;
  }
}

function mentionsEnvelope(tree: Tree, path: string): boolean {
  return readText(tree, path).file.text.includes("trustEnvelope");
}
