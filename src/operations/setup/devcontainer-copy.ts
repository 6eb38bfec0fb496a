import { cpSync, realpathSync } from "node:fs";
import { basename } from "node:path";
import { devcontainerPath } from "../../registry/devcontainer-file.js";
import { TEMPLATE_FILES } from "../../registry/layout.js";
import { lineage, type Template } from "../../registry/template.js";
import { isWithin, labelOf } from "../../source/tree.js";

/** Lets a new template boot the same dev container as `source`, and gives its `devcontainerJson`. */
export function bringDevcontainer(source: Template, folder: string) {
  const path = devcontainerPath(source);
  const home = path && [...lineage(source)].find((each) => isWithin(path, each.folder.path));
  // A file that belongs to no template is shared, as it was.
  if (!home) return path && labelOf({ cwd: folder }, path);
  // The file may name any of its neighbours: a Dockerfile, a compose file, a feature.
  const from = realpathSync(home.folder.path);
  cpSync(from, folder, {
    recursive: true,
    verbatimSymlinks: true,
    filter: (each) => each === from || !belongsToTemplate(basename(each)),
  });
  return labelOf({ cwd: home.folder.path }, path);
}

function belongsToTemplate(name: string): boolean {
  return TEMPLATE_FILES.includes(name) || /^readme\.md$|trust.?gate/i.test(name);
}
