import { SandpactError } from "../finding/error.js";
import { quote, shellWord } from "../finding/words.js";
import { git, gitOutput } from "../host/git.js";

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
  if (ref === "HEAD") return "this repository has no commit yet, so run `sandpact validate`";
  if (/^[\da-f]{40,}$/.test(ref)) return `run \`git fetch origin ${ref}\``;
  const branch = ref.replace(/^(?:refs\/(?:heads|remotes)\/)?(?:origin\/)?/, "");
  if (!/^\w[^\s~^:?*[\\]*$/.test(branch))
    return "name a branch or a commit, and run `git fetch origin`";
  const refspec = shellWord(`${branch}:refs/remotes/origin/${branch}`);
  return `run \`git fetch origin ${refspec}\` and use origin/${branch}`;
}
