import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { SandpactError } from "../finding/error.js";
import { git, spawnGitSync } from "../host/git.js";

export interface Checkout {
  /** The top of the working tree. */
  readonly top: string;
  /** From there to where the user stands: empty, or ending in a slash. */
  readonly prefix: string;
  /** The `.git` that holds the objects. A linked worktree's is outside `top`. */
  readonly gitDir: string;
  readonly objectFormat: string;
}

/** Undefined outside a working tree, or where there is no git. */
export function findCheckout(cwd: string): Checkout | undefined {
  const asked = ["--show-toplevel", "--show-prefix", "--git-common-dir", "--show-object-format"];
  // A hook that calls sandpact sets these for a repository that may be another.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...own } = process.env;
  const env = { ...own, LC_ALL: "C" };
  const found = spawnGitSync({ cwd, env }, ["rev-parse", ...asked]);
  if (found.error || /not a git repository|in a work tree/.test(String(found.stderr)))
    return undefined;
  // Such as another user's repository. An empty folder in its place would mislead.
  if (found.status !== 0)
    throw new SandpactError("usage", `git cannot read ${cwd}: ${String(found.stderr).trim()}`);
  const [top = "", prefix = "", gitDir = "", objectFormat = ""] = String(found.stdout).split("\n");
  return { top: resolve(top), prefix, gitDir: resolve(top, prefix, gitDir), objectFormat };
}

/** The folder that git takes this checkout's hooks from, and where it and each hook really are. */
export function hookPaths(top: string): string[] {
  const path = git(top, ["rev-parse", "--git-path", "hooks"])?.toString().trim();
  if (!path) return [];
  const folder = resolve(top, path);
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return [folder];
  const hooks = readdirSync(folder).map((name) => resolve(folder, name));
  return [folder, ...[folder, ...hooks].filter(existsSync).map((each) => realpathSync(each))];
}
