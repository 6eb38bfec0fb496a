import { basename, dirname } from "node:path";
import { hasTemplateFile, isConfig, TEMPLATE_FILES } from "../../registry/layout.js";
import { type Locator, type Selection, wholeOf } from "../../registry/locator.js";
import { holdsOurs, looksLikeOurs } from "../../registry/recognise.js";
import { upToGitTop } from "../../source/ancestors.js";

/** What a change to a file bears on. For any other file it is nothing, and no config is read. */
export function watchedAt(locator: Locator, path: string): Selection[] {
  const { tree } = locator;
  if (isConfig(path)) return ours(locator, locator.select(path));
  const isInTemplate =
    TEMPLATE_FILES.includes(basename(path)) ||
    [...upToGitTop(tree, dirname(path))].some((folder) => hasTemplateFile(tree, folder));
  const selections = isInTemplate ? locator.select(path) : [];
  // Any template may have extended one that is gone.
  const remaining = selections.flatMap(({ registry, folder }) =>
    folder ? { registry, folder: tree.kind(folder) && folder } : [],
  );
  return ours(locator, remaining);
}

/** The registries of the root that a folder is in. */
export function watchedAround(locator: Locator, folder: string): Selection[] {
  return ours(locator, wholeOf(locator.configAround(folder)));
}

/** A hook runs unasked in every repository, so with no config the files must show whose they are. */
function ours(locator: Locator, selections: readonly Selection[]): Selection[] {
  const { tree } = locator;
  return selections.filter(({ registry, folder }) => {
    const config = locator.configFor(registry);
    if (config.file && config.registries.includes(registry)) return true;
    return folder ? looksLikeOurs(tree, folder, registry) : holdsOurs(tree, registry);
  });
}
