import type { RunEvent } from "../work.js";
import type { Context } from "./context.js";

export async function promptOf(
  { prompt }: { readonly prompt?: string; readonly promptFile?: string },
  _context: Context,
): Promise<string | undefined> {
  return prompt;
}

/** Shows each step of an agent as it comes. */
export function progressOn({ stderr }: Context): (event: RunEvent) => void {
  return (event) => void stderr.write(`${event.type}\n`);
}
