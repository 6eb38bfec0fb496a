import { type Git, tryGit } from "./git.js";
import { bytesOf } from "./names.js";
import type { Workspace } from "./send.js";
import type { TreeEntry } from "./store.js";

const linesOf = (raw: string) => raw.split(/\r?\n/);

/**
 * A .gitignore without the lines that set-up added. Those are not in the patch, so they must not
 * decide what is.
 */
export async function withoutSetupRules(
  rules: Buffer,
  path: string,
  { baseFiles, setup }: Workspace,
  store: Git,
): Promise<Buffer> {
  const written = setup?.written.find((each) => each.path === path);
  if (!written) return rules;
  async function linesIn(entry?: TreeEntry) {
    const read = entry && (await tryGit(store, ["cat-file", "blob", entry.id]));
    return read?.ok ? new Set(linesOf(read.stdout)) : undefined;
  }
  const [before, after] = await Promise.all([linesIn(baseFiles.get(path)), linesIn(written)]);
  // If the store has lost set-up's file, any new line may be set-up's.
  const holds = (line: string) => before?.has(line) || after?.has(line) === false;
  return bytesOf(linesOf(rules.toString("latin1")).filter(holds).join("\n"));
}
