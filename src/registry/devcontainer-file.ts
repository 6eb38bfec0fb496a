import { dirname } from "node:path";
import { pathFrom } from "./config.js";
import { existing } from "./layout.js";
import { lineage, type Template } from "./template.js";

const USUAL_PLACES = ["devcontainer.json", ".devcontainer/devcontainer.json", ".devcontainer.json"];

/** The file that `devcontainerJson` names, or else the one beside the template or a parent. */
export function devcontainerPath(template: Template): string | undefined {
  if (template.isMoved) return undefined;
  const { value, place } = template.fields.get("devcontainerJson");
  if (typeof value === "string") return pathFrom(dirname(place.file.path), value);
  return [...lineage(template)].flatMap(({ folder, home }) =>
    existing(home.tree, folder.path, USUAL_PLACES),
  )[0];
}
