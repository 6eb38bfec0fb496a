import { listed } from "../../finding/words.js";
import type { Setting } from "../setting.js";

/** For a tool that takes no other spelling, not even `"true"`. */
export function exactFlag(setting: Setting): boolean | undefined {
  const value = setting.node?.kind === "scalar" ? setting.node.value : undefined;
  return typeof value === "boolean" ? value : setting.doubt("true or false");
}

export function exactChoice<Choice extends string>(
  setting: Setting,
  choices: readonly Choice[],
): Choice | undefined {
  return choices.find((each) => each === setting.written) ?? setting.doubt(listed(choices, "or"));
}
