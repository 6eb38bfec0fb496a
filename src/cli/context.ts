import type { BaseContext } from "clipanion";

/** All that a command takes from its process, so that a test can run it in its own. */
export interface Context extends BaseContext {
  readonly cwd: string;
  /** The words after `--`, which the parser does not tell from other arguments. */
  readonly afterDashes?: readonly string[];
}

export const EXIT = { passed: 0, failed: 1, unusable: 2, unproven: 3 } as const;
/** How `run` exits when sandpact itself fails. Every lower code may be the command's own. */
export const RUN_FAILED = 125;

/** An explicit flag wins, then FORCE_COLOR, then a non-empty NO_COLOR; otherwise only a terminal gets colour. */
export function wantsColor({ env }: Pick<Context, "env">, stream: object, flag?: boolean): boolean {
  if (flag !== undefined) return flag;
  if (env.FORCE_COLOR) return !["0", "false"].includes(env.FORCE_COLOR);
  return !env.NO_COLOR && env.TERM !== "dumb" && isTerminal(stream);
}

export function isTerminal(stream: object): boolean {
  return "isTTY" in stream && stream.isTTY === true;
}
