import type { Options } from "../../options.js";
import { locatorFor } from "../../project/select.js";
import { hookPaths } from "../../source/checkout.js";
import { type Flag, flaggedPaths } from "./flags.js";

/** Flags changes to the checkout at `top`, under its config and the one nearest to the user. */
export function flagsOf(
  changed: readonly string[],
  top: string,
  options: Options,
  known: readonly Flag[] = [],
): Flag[] {
  const locator = locatorFor(options);
  const nearest = locator.configAround(locator.tree.cwd);
  const configs = [locator.configAround(top), ...(nearest.file ? [nearest] : [])];
  const hooks = hookPaths(top);
  const found = configs.flatMap((config) => flaggedPaths(changed, config, top, hooks));
  return [...new Map([...known, ...found].map((flag) => [flag.path, flag])).values()];
}
