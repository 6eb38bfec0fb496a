import script from "../../../../guest/end-since.sh?raw";
import { SandpactError } from "../../../finding/error.js";
import { shellQuoted } from "../../../finding/words.js";

/**
 * Ends processes from inside a sandbox, where a provider's own agent runs too. So the first call only
 * notes the time, and each later one ends what is newer. `run` gives what a shell script printed.
 */
export function endingSince(run: (script: string) => Promise<string>): () => Promise<void> {
  let since = "";
  return async () => {
    const printed = await run(
      `exec /bin/sh -c ${shellQuoted(script)} sh ${shellQuoted(script)} ${since}\n`,
    );
    const [, ticks] = /^done (\d+)$/m.exec(printed) ?? [];
    if (!ticks) throw new SandpactError("provider", "set-up's processes cannot be ended");
    since ||= ticks;
  };
}
