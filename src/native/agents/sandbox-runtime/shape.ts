import { listed, quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";

/** What a tool's own schema asks of a value. Unlike a template's, it converts nothing. */
export interface Shape {
  readonly expected: string;
  fits(setting: Setting): boolean;
  readonly keys?: Readonly<Record<string, Shape>>;
  readonly required?: readonly string[];
  /** An unknown key fails the file, where it is otherwise passed over. */
  readonly isStrict?: boolean;
  readonly each?: Shape;
  readonly choices?: readonly Shape[];
}

export interface Misfit {
  readonly setting: Setting;
  /** Reads on from the setting's name. */
  readonly fault: string;
}

const scalar = (expected: string, fits: (value: unknown) => boolean): Shape => ({
  expected,
  fits: ({ node }) => node?.kind === "scalar" && fits(node.unmasked ?? node.value),
});

export const textThat = (expected: string, fits: (text: string) => boolean): Shape =>
  scalar(expected, (value) => typeof value === "string" && fits(value));

export const ANY: Shape = { expected: "anything", fits: () => true };
export const TEXT = textThat("text", () => true);
export const FLAG = scalar("true or false", (value) => typeof value === "boolean");
export const NUMBER = scalar("a number", (value) => typeof value === "number");
export const NULL = scalar("null", (value) => value === null);
export const TRUE = scalar("true", (value) => value === true);

export const between = (least: number, most: number): Shape =>
  scalar(
    `a whole number from ${least} to ${most}`,
    (value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most,
  );

export const oneOf = (...words: string[]): Shape =>
  textThat(listed(words.map(quote), "or"), (text) => words.includes(text));

export const listOf = (each: Shape): Shape => ({
  expected: "a list",
  fits: ({ node }) => node?.kind === "list",
  each,
});

export const TEXTS = listOf(TEXT);
export const MAP: Shape = { expected: "a map", fits: ({ node }) => node?.kind === "map" };
export const mapOf = (each: Shape): Shape => ({ ...MAP, each });

export const object = (keys: Record<string, Shape>, ...required: string[]): Shape => ({
  ...MAP,
  keys,
  required,
});

export const strict = (shape: Shape): Shape => ({ ...shape, isStrict: true });

/** The choices are of different types, so the first that fits is the one that is meant. */
export const either = (...choices: Shape[]): Shape => ({
  expected: choices.map(({ expected }) => expected).join(" or "),
  fits: (setting) => choices.some((choice) => choice.fits(setting)),
  choices,
});

/** The first value for which the tool would reject the file. */
export function firstMisfit(setting: Setting, shape: Shape): Misfit | undefined {
  if (!shape.fits(setting)) return { setting, fault: `is not ${shape.expected}` };
  const chosen = shape.choices?.find((choice) => choice.fits(setting));
  if (chosen) return firstMisfit(setting, chosen);
  const missing = shape.required?.find((key) => !setting.get(key).node);
  if (missing) return { setting: setting.get(missing), fault: "is missing" };
  for (const [key, child] of childrenOf(setting, shape)) {
    const inner = shape.each ?? shapeAt(shape, key);
    if (!inner && shape.isStrict) return { setting: child, fault: "is not a key that it knows" };
    const misfit = inner && firstMisfit(child, inner);
    if (misfit) return misfit;
  }
  return undefined;
}

export function shapeAt({ keys }: Shape, key: string): Shape | undefined {
  return keys && Object.hasOwn(keys, key) ? keys[key] : undefined;
}

function childrenOf(setting: Setting, { keys, each }: Shape): [string, Setting][] {
  if (!keys && !each) return [];
  if (setting.node?.kind === "map") return setting.entries();
  return setting.items().map((item) => ["", item]);
}
