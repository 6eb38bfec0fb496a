import { dirname, join } from "node:path";
import type { Place } from "../../finding/place.js";
import { lookupIn } from "../docker/env-files.js";
import { type Files, unquoted } from "../docker/files.js";
import { isTrue } from "../docker/options.js";
import type { Expanded, Lookup } from "../docker/variables.js";

export const DOT_ENV = ".env";
const MOST_LAYERS = 64;

/** The variables of some env files, of which the later wins, under those that were read before. */
export function variablesIn(paths: readonly string[], files: Files, outer?: Lookup): Lookup {
  const variables = paths.flatMap((path) => files.envFile(path, "compose")?.variables ?? []);
  const lookup = lookupIn(variables, outer);
  if (!isTrue(lookup("COMPOSE_DISABLE_ENV_FILE")?.text ?? "")) return lookup;
  // Some versions of compose then take the file's values, and some the defaults.
  return (name) => {
    const value = lookup(name);
    return value && !name.startsWith("COMPOSE_") ? { ...value, text: undefined } : value;
  };
}

export function dotEnvIn(folder: string, files: Files, outer?: Lookup): Lookup {
  return variablesIn([join(folder, DOT_ENV)], files, outer);
}

/** The layers that a `.env` chooses for a compose command in its folder. */
export interface Choice {
  readonly at: Place;
  readonly variables: Lookup;
  readonly layers: readonly (Expanded & { readonly path: string })[];
}

/** Most such files belong to other tools, and need not even parse. */
export function choiceIn(path: string, files: Files): Choice | undefined {
  const name = "COMPOSE_FILE";
  if (!files.inputs.admits(path) || !files.mentions(path, name)) return undefined;
  const read = files.envFile(path, "compose");
  if (!read) return undefined;
  const variables = variablesIn([path], files);
  const value = variables(name);
  const list = value ? (value.text ?? `\${${name}}`) : "";
  if (list === "" && !read.isBroken) return undefined;
  const at = unquoted(read.file, Math.max(0, read.file.text.lastIndexOf(name)));
  const names = list.split(variables("COMPOSE_PATH_SEPARATOR")?.text || ":").filter(Boolean);
  if (names.length > MOST_LAYERS) {
    const message = `${name} has more than ${MOST_LAYERS} files, and the rest are not read`;
    files.problems.push({ at, message });
  }
  const ofHost = value?.variables.filter((each) => !variables(each)) ?? [];
  const layers = names.slice(0, MOST_LAYERS).map((text) => {
    return { text, variables: ofHost, defaulted: [], path: files.locate(dirname(path), text) };
  });
  return { at, variables, layers };
}
