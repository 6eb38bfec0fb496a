import { didYouMean } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import type { AgentTally } from "../tally.js";
import { type Shape, shapeAt } from "./shape.js";

/** Where each key of a section, or of a section right below it, belongs. The shallowest wins. */
export function homesOf({ keys = {} }: Shape, prefix = ""): ReadonlyMap<string, string> {
  const below = ["credentials", "network", "filesystem"].flatMap((section) =>
    Object.keys(keys[section]?.keys ?? {}).map((key) => [key, `${section}.${key}`] as const),
  );
  const own = Object.keys(keys).map((key) => [key, key] as const);
  return new Map([...below, ...own].map(([key, path]) => [key, prefix + path]));
}

/** Names each key that the tool passes over, with the place where it would count. */
export function remarkUnknownKeys(
  tally: AgentTally,
  section: Setting,
  shape: Shape,
  homes: ReadonlyMap<string, string>,
): void {
  if (!shape.keys || section.node?.kind !== "map") return;
  for (const [key, setting] of section.entries()) {
    const known = shapeAt(shape, key);
    if (known) remarkUnknownKeys(tally, setting, known, homes);
    else if (homes.has(key)) remarkMisplaced(tally, setting, homes.get(key) ?? key);
    else if (!isNote(key)) {
      const hint = didYouMean(key, Object.keys(shape.keys));
      const message = `${tally.tool} does not know ${setting.name}, so it has no effect${hint}`;
      tally.remark("false-limit", setting, message, "Correct the key, or remove it.");
    }
  }
}

export function remarkMisplaced(tally: AgentTally, setting: Setting, home: string): void {
  const message = `${tally.tool} does not read ${setting.name} in that place, so it has no effect`;
  tally.remark("false-limit", setting, message, `Move it to ${home}.`);
}

/** JSON has no comments, so people write them as keys. */
const isNote = (key: string) => /^(?:[_$#]|\/\/|(?:comment|description|note)s?$)/i.test(key);
