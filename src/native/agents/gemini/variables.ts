import { join } from "node:path";
import { readText } from "../../../document/read.js";
import type { Place, SourceFile } from "../../../finding/place.js";
import { upToGitTop } from "../../../source/ancestors.js";
import { type Files, unquoted } from "../../docker/files.js";
import type { Setting } from "../../setting.js";
import type { SettingsFolder } from "../settings-folder.js";

const NAMES = [
  ...["SANDBOX", "SANDBOX_FLAGS", "SANDBOX_MOUNTS", "SANDBOX_PORTS", "SEATBELT_PROFILE"],
  ...["GEMINI_SANDBOX", "GEMINI_SANDBOX_IMAGE", "GEMINI_SANDBOX_PROXY_COMMAND"],
] as const;

export interface Variable {
  readonly name: string;
  /** Not masked. */
  readonly value: string;
  readonly at: Place;
}

export interface Variables extends Partial<Record<(typeof NAMES)[number], Variable>> {
  /** Set if it has any of them, or cannot be read. None of its text is kept. */
  readonly file?: SourceFile;
}

const settingLines = (name: string) =>
  new RegExp(`^[ \\t]*(?:export[ \\t]+)?(?:${name})[ \\t]*[=:]`, "gm");

function setsAny(path: string, files: Files): boolean {
  if (!["SANDBOX", "SEATBELT"].some((word) => files.mentions(path, word))) return false;
  const { file, failure } = readText(files.tree, path);
  return failure !== undefined || settingLines(NAMES.join("|")).test(file.text);
}

/** Gemini loads only the first env file that it finds, from the project upwards. */
export function readVariables(top: Setting, { files, project }: SettingsFolder): Variables {
  const ignoresPlain = top.get("advanced", "ignoreLocalEnv").flag();
  const names = ignoresPlain ? [".gemini/.env"] : [".gemini/.env", ".env"];
  const path = [...upToGitTop(files.tree, project)]
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((each) => files.inputs.admits(each));
  // Most such files belong to other tools, and need not even parse.
  if (!path || !setsAny(path, files)) return {};
  const read = files.envFile(path, "compose");
  if (!read) return {};
  const { file } = unquoted(read.file, 0);
  const found = NAMES.flatMap((name) => {
    const value = read.variables.findLast((each) => each.name === name)?.value;
    const start = [...read.file.text.matchAll(settingLines(name))].at(-1)?.index ?? 0;
    return value ? [[name, { name, value, at: { file, start, end: start } }] as const] : [];
  });
  return found.length > 0 || read.isBroken ? { file, ...Object.fromEntries(found) } : {};
}
