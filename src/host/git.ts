import { spawnSync } from "node:child_process";
import { SandpactError } from "../finding/error.js";
import { quote, shellWord } from "../finding/words.js";

function spawnGit(cwd: string, args: readonly string[], input?: string) {
  // A replace ref could make the base look like the change, and a monitor is a program to run.
  // A committed folder that looks like a bare repository could bring a base of its own.
  const settings = ["-c", "core.fsmonitor=", "-c", "safe.bareRepository=explicit"];
  const result = spawnSync("git", ["--no-replace-objects", ...settings, ...args], {
    cwd,
    input,
    maxBuffer: Infinity,
  });
  if (result.error) throw new SandpactError("usage", `git cannot be run: ${result.error.message}`);
  return result;
}

/** Runs a git command that only reads. Undefined if git says no. */
export function git(cwd: string, args: readonly string[], input?: string): Buffer | undefined {
  const { status, stdout } = spawnGit(cwd, args, input);
  return status === 0 ? stdout : undefined;
}

/** The output of a git command that must succeed. `need` says what it is for, should git refuse. */
export function gitOutput(cwd: string, args: readonly string[], need: string): string {
  const { status, stdout, stderr } = spawnGit(cwd, args, "");
  if (status === 0) return stdout.toString();
  // git also refuses a repository that another user owns, as is common in a CI container.
  const [reason] = stderr.toString().split("\n");
  throw new SandpactError("usage", `${need}, but git says: ${reason}`);
}

function gitLine(cwd: string, ...args: string[]): string | undefined {
  return git(cwd, args)?.toString().trim();
}

/** The commit at which HEAD left `ref`. */
export function mergeBase(cwd: string, ref: string): string {
  const need = "--base needs a git repository";
  if (gitOutput(cwd, ["rev-parse", "--is-shallow-repository"], need).trim() === "true") {
    // Its cut history can hide the true merge base, and offer an older one with a looser policy.
    const fix = "run `git fetch --unshallow`, or check out with fetch-depth: 0";
    throw new SandpactError(
      "usage",
      `this is a shallow clone, so the merge base cannot be trusted; ${fix}`,
    );
  }
  const commit = gitLine(
    cwd,
    "rev-parse",
    "--verify",
    "--quiet",
    "--end-of-options",
    `${ref}^{commit}`,
  );
  if (!commit)
    throw new SandpactError("usage", `git does not know ${quote(ref)}; ${howToFetch(ref)}`);
  const base = gitLine(cwd, "merge-base", commit, "HEAD");
  if (!base)
    throw new SandpactError(
      "usage",
      `HEAD and ${quote(ref)} share no commit; fetch the branch that this one started from`,
    );
  return base;
}

function howToFetch(ref: string): string {
  if (/^[\da-f]{40,}$/.test(ref)) return `run \`git fetch origin ${ref}\``;
  const branch = ref.replace(/^(?:refs\/(?:heads|remotes)\/)?(?:origin\/)?/, "");
  if (!/^\w[^\s~^:?*[\\]*$/.test(branch))
    return "name a branch or a commit, and run `git fetch origin`";
  const refspec = shellWord(`${branch}:refs/remotes/origin/${branch}`);
  return `run \`git fetch origin ${refspec}\` and use origin/${branch}`;
}
