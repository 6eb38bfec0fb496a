import { closest, listed, quote } from "../finding/words.js";
import type { Fix } from "../generated/types.js";
import type { Schema } from "./schema.js";

type Path = readonly string[];

export interface KeyAdvice {
  /** Follows `unknown key "x"`. */
  readonly hint: string;
  readonly help?: string;
  /** The key that was most likely meant. */
  readonly meant?: Path;
}

/** What the author of an unknown key most likely meant: a key beside it, or one that belongs elsewhere. */
export function adviseOnKey(
  name: string,
  parent: Path,
  parentSchema: Schema,
  top: Schema,
  isWritten: (path: Path) => boolean,
): KeyAdvice {
  const siblings = Object.keys(parentSchema.properties ?? {});
  const elsewhere = keyPaths(top).filter((path) => path.slice(0, -1).join() !== parent.join());
  const lastSteps = elsewhere.map((path) => path.at(-1) ?? "");
  const sibling = closest(name, siblings) ?? shortened(name, siblings);
  const moved =
    elsewhere[lastSteps.indexOf(name)] ??
    (sibling ? undefined : elsewhere[lastSteps.indexOf(closest(name, lastSteps) ?? "")]);

  // To rename or move it onto a key that is there would only make a duplicate.
  if (moved && !isWritten(moved)) return adviseMove(name, moved);
  if (sibling && !isWritten([...parent, sibling]))
    return {
      hint: `; did you mean ${quote(sibling)}?`,
      help: `Rename it to ${sibling}.`,
      meant: [...parent, sibling],
    };
  const own = parentSchema.patternProperties ? " Keys of your own start with x-." : "";
  const hint =
    moved?.at(-1) === name ? `${adviseMove(name, moved).hint}, where it is already set` : "";
  return { hint, help: `The keys here are ${listed(siblings, "and", Infinity)}.${own}` };
}

function adviseMove(name: string, meant: Path): KeyAdvice {
  const home =
    meant.length > 1 ? `under ${quote(meant.slice(0, -1).join("."))}` : "at the top level";
  const hint =
    meant.at(-1) === name
      ? `; it belongs ${home}`
      : `; did you mean ${quote(meant.at(-1) ?? "")} ${home}?`;
  return { hint, help: `Move it ${home}.`, meant };
}

/** Only where nothing is guessed: memory_mb is memoryMb, but memoryGb is just as near, and is not. */
export function respelling(
  path: Path,
  parentSchema: Schema,
  isWritten: (path: Path) => boolean,
): Fix | undefined {
  const name = path.at(-1) ?? "";
  const letters = (key: string) => key.toLowerCase().replace(/[_-]/g, "");
  const to = Object.keys(parentSchema.properties ?? {}).find(
    (key) => letters(key) === letters(name),
  );
  // A fix is proved on the templates that extend its own, so none may change which those are.
  if (to === undefined || to === "extends") return undefined;
  if (isWritten([...path.slice(0, -1), to])) return undefined;
  const steps = path.map((step) => (/^\d+$/.test(step) ? Number(step) : step));
  return { title: `rename ${name} to ${to}`, edits: [{ action: "rename", path: steps, to }] };
}

/** The one key that `name` is with a word left out, as allowedDomains is. */
function shortened(name: string, keys: readonly string[]): string | undefined {
  const wordsOf = (key: string) => key.split(/[_-]|(?=[A-Z])/).map((word) => word.toLowerCase());
  const words = wordsOf(name);
  const [only, other] = keys.filter((key) => words.every((word) => wordsOf(key).includes(word)));
  return words.length > 1 && !other ? only : undefined;
}

/** Every key that is reached through maps alone, the shallowest first. */
function keyPaths(schema: Schema, above: Path = []): Path[] {
  const properties = Object.entries(schema.properties ?? {});
  return [
    ...properties.map(([name]) => [...above, name]),
    ...properties.flatMap(([name, property]) => keyPaths(property, [...above, name])),
  ];
}
