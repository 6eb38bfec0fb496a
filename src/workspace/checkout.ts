import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { SandpactError } from "../finding/error.js";
import { quote } from "../finding/words.js";
import type { Checkout } from "../source/checkout.js";
import { runGit, splitNul, tryGit, userGit, withoutFilters } from "./git.js";

/** For when `findCheckout` finds none. An empty folder in a repository's place would lose the work. */
export function requireNoRepository(cwd: string): void {
  const dotGit = join(cwd, ".git");
  if (existsSync(dotGit)) {
    const fix = "install git, see `git status`, or pass --no-workspace";
    throw new SandpactError("usage", `git is missing, or cannot use ${dotGit} from here; ${fix}`);
  }
  if (dirname(cwd) !== cwd) requireNoRepository(dirname(cwd));
}

/** The commit that `ref` names; null when none is named and the branch has none yet. */
export async function resolveBase({ top }: Checkout, ref?: string): Promise<string | null> {
  const args = ["rev-parse", "--verify", "-q", "--end-of-options", `${ref ?? "HEAD"}^{commit}`];
  const { ok, stdout } = await tryGit(userGit(top), args);
  if (ok) return stdout.trim();
  if (ref === undefined) return null;
  throw new SandpactError("usage", `--base ${quote(ref)} is not a commit of this repository`);
}

/** Undefined when HEAD is detached. */
export async function currentBranch({ top }: Checkout): Promise<string | undefined> {
  const { ok, stdout } = await tryGit(userGit(top), ["symbolic-ref", "-q", "HEAD"]);
  return ok ? stdout.trim() : undefined;
}

export async function uncommittedPaths({ top }: Checkout): Promise<string[]> {
  // To compare a file whose time has changed, git would run its clean filter.
  const git = await withoutFilters(userGit(top));
  const flags = ["--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=dirty"];
  const status = await runGit(git, ["status", ...flags]);
  return splitNul(status).map((line) => line.slice("XY ".length));
}
