import { statSync } from "node:fs";
import { dirname } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import { allOrNothing } from "../all-or-nothing.js";
import { tryGit, userGit, withoutFilters } from "../git.js";
import { bytesOf, isGitFolder, rawOf, staysInside } from "../names.js";
import { foldedPath } from "./flags.js";

/** Each path that a patch touches, as git itself reads it, with both sides of a rename. */
export async function pathsIn(top: string, patch: string): Promise<Buffer[]> {
  if (statSync(patch).size === 0) return [];
  const names = new Set<string>();
  for (const direction of [[], ["--reverse"]]) {
    const { stdout, failure } = await gitApply(top, ["--numstat", "-z", ...direction, patch]);
    if (failure) throw new SandpactError("usage", `the patch ${patch} is damaged: ${failure}`);
    for (const [, name = ""] of stdout.matchAll(/[^\t]*\t[^\t]*\t([^\0]*)\0/g)) names.add(name);
  }
  return [...names].sort().map(bytesOf);
}

/** Applies all of a patch to the files of a checkout, or else none of it and says why. */
export async function applyPatch(
  top: string,
  patch: string,
  paths: readonly Buffer[],
): Promise<string | undefined> {
  if (paths.length === 0) return undefined;
  const stray = paths.map(String).find(isOutOfBounds);
  if (stray !== undefined) return `${quote(stray)} is not a path in the working tree`;
  const conflict = (await gitApply(top, ["--check", patch])).failure;
  if (conflict) return conflict;

  // git's check does not foresee a full disk, a read-only folder or a file where a folder must go.
  const write = async () => (await gitApply(top, [patch])).failure;
  return allOrNothing({ top, paths, scratch: dirname(patch) }, write);
}

export async function isApplied(top: string, patch: string): Promise<boolean> {
  return !(await gitApply(top, ["--check", "--reverse", patch])).failure;
}

function isOutOfBounds(path: string): boolean {
  const isInGit = rawOf(path).split("/").some(isGitFolder);
  return !staysInside(path) || isInGit || foldedPath(path).includes("/.sandpact/");
}

async function gitApply(top: string, args: readonly string[]) {
  const { env } = await withoutFilters(userGit(top));
  const { ok, stdout, stderr } = await tryGit({ cwd: top, env: { ...env, LC_ALL: "C" } }, [
    `--work-tree=${top}`,
    ...["apply", "--whitespace=nowarn", "--no-ignore-whitespace", ...args],
  ]);
  const said = stderr.replace(/^(?:error|fatal): /gm, "").replaceAll("\n", "; ");
  // A file that cannot be removed is only a warning to git.
  const hasFailed = !ok || said.includes("warning: unable to unlink");
  return { stdout, failure: hasFailed ? said || "git failed in silence" : undefined };
}
