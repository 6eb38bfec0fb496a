import { resolve } from "node:path";
import { whyUnreadable } from "../document/read.js";
import { SandpactError } from "../finding/error.js";
import { printable } from "../finding/printable.js";
import { maskSecrets } from "../finding/secrets.js";
import type { LogEntry } from "../generated/types.js";
import type { Options } from "../options.js";
import { homeProject, locatorFor } from "../project/select.js";
import { appendEntry } from "../sandbox/run-log.js";
import { labelOf } from "../source/tree.js";

export interface Call extends Pick<LogEntry, "command" | "via" | "options" | "exitCode"> {
  /** The caller's own text. Any of it may be a secret. */
  readonly words: readonly string[];
  /** On the clock of `performance.now()`. */
  readonly startedAt: number;
}

export interface Surroundings {
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly stderr: { write(text: string): unknown };
}

/** Appends a call to the file that SANDPACT_LOG names. A log that fails changes no verdict. */
export function logCall(call: Call, where: Options, { env, stderr }: Surroundings): void {
  if (!env.SANDPACT_LOG) return;
  const { command, via, options, words, exitCode, startedAt } = call;
  const durationMs = Math.round(performance.now() - startedAt);
  const cwd = maskSecrets(resolve(where.cwd ?? "."));
  const entry = { via, cwd, options, subjects: subjectsIn(words, where), exitCode, durationMs };
  try {
    appendEntry(resolve(env.SANDPACT_LOG), command, entry);
  } catch (error) {
    const reason = `SANDPACT_LOG cannot be written: ${whyUnreadable(error)}`;
    stderr.write(`sandpact: ${printable(reason)}\n`);
  }
}

/** No pattern knows every secret, so only words that are known to be something else are kept. */
function subjectsIn(words: readonly string[], where: Options): string[] {
  if (words.length === 0) return [];
  const locator = unlessUnusable(() => locatorFor(where));
  if (!locator) return [];
  const { tree } = locator;
  const ids = new Set(unlessUnusable(() => homeProject(locator).knownIds));
  const subjects = words.filter(Boolean).flatMap((word) => {
    if (ids.has(word)) return word;
    const path = resolve(tree.cwd, word);
    const kind = tree.kind(path);
    // Not the word itself, since `anything/..` exists too.
    return kind === "file" || kind === "folder" ? labelOf(tree, path) : [];
  });
  return [...new Set(subjects)].map(maskSecrets);
}

/** A bad config is the command's to report. */
function unlessUnusable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof SandpactError) return undefined;
    throw error;
  }
}
