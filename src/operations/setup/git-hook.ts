import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { shellWord } from "../../finding/words.js";
import { git } from "../../host/git.js";
import { installedTop, PACKAGE_TOP } from "../../package.js";
import { CONFIG_FILES } from "../../registry/layout.js";
import type { Project } from "../../registry/project.js";
import { isWithin, labelOf } from "../../source/tree.js";
import type { Writer } from "./writer.js";

const MARK = "# Written by sandpact init.";

/** Writes the pre-commit hook, or says why it is left to the user. */
export function addGitHook(writer: Writer, project: Project, top: string): void {
  const { tree, config } = project;
  const path = join(gitPath(top, "--git-path", "hooks"), "pre-commit");
  const command = `validate --staged --changed${config.root === top ? "" : ` ${fromTop(top, config.root)}`}`;
  const isShared = ![top, gitPath(top, "--git-common-dir")].some((each) => isWithin(path, each));
  const obstacle = tree.kind(path)
    ? whyNotEnough(path, writer.read(path).toString(), command)
    : isShared && "may serve other repositories too";
  if (obstacle)
    writer.undone.push(
      `${labelOf(tree, path)} ${obstacle}, and is left alone; have it run \`sandpact ${command}\`.`,
    );
  else writer.create(path, hookText(project, top, command), 0o755);
}

/** Undefined if a hook that is there already checks this root. */
function whyNotEnough(path: string, text: string, command: string): string | undefined {
  if (!/^[^#\n]*sandpact.*validate/m.test(text)) return "is another tool's hook";
  // A hook that checks all, and not only what changed, is enough too.
  const bare = (line: string) => line.replace(/ --changed| \|\| exit$/g, "");
  const runs = (line: string) => bare(line).endsWith(bare(command));
  if (text.includes(MARK) && !text.split("\n").some(runs)) return "checks another project";
  const isRun = process.platform === "win32" || statSync(path).mode & 0o100;
  return isRun ? undefined : "is not executable";
}

function gitPath(top: string, ...question: string[]): string {
  const answer = git(top, ["rev-parse", ...question]);
  if (!answer) throw new SandpactError("usage", `git does not accept ${top} as a repository`);
  return resolve(top, answer.toString().replace(/\n$/, ""));
}

/** git runs a hook at the top of whichever working tree is being committed. */
function fromTop(top: string, path: string): string {
  return shellWord(`./${labelOf({ cwd: top }, path)}`);
}

function hookText({ config, registries }: Project, top: string, command: string): string {
  const program = (packageTop: string) => join(packageTop, "bin/sandpact-node.js");
  // The config may come to name other registries, and the root may move.
  const own = [config.file?.path ?? [], registries].flat().map((path) => fromTop(top, path));
  const signs = [shellWord(`:(glob)**/${CONFIG_FILES[0]}`), ...own];
  return `#!/bin/sh
${MARK} A branch with no config and no template has nothing to check.
files=$(git ls-files -- ${signs.join(" ")}) || exit
[ -n "$files" ] || exit 0
sandpact=${fromTop(top, program(installedTop(top)))}
[ -f "$sandpact" ] || sandpact=${shellWord(program(PACKAGE_TOP))}
exec node "$sandpact" ${command}
`;
}
