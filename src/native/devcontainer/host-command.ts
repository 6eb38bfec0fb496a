import type { Node } from "../../document/node.js";
import { commandLine } from "../docker/commands.js";
import type { Container } from "../docker/container.js";
import { membersOf, textsIn, valueAt } from "../docker/nodes.js";
import type { Config } from "./config.js";

/** The files that a runner takes its commands from, without being told. */
const RECIPES = new Map([
  ["make", ["GNUmakefile", "makefile", "Makefile"]],
  ["just", ["justfile", "Justfile", ".justfile"]],
  ["task", ["Taskfile.yml", "Taskfile.yaml"]],
  ...["npm", "pnpm", "yarn", "bun"].map((name): [string, string[]] => [name, ["package.json"]]),
]);
const MOST_FOLDERS = 8;

/** `initializeCommand` runs on the host. As an object, it holds several commands. */
export function readHostCommands(container: Container, config: Config): void {
  const given = valueAt(config.node, "initializeCommand");
  if (!given) return;
  const commands = given.kind === "map" ? membersOf(given).map(({ node }) => node) : [given];
  for (const command of commands) {
    const origin = { at: command.place, cause: "through initializeCommand" };
    if (command.kind === "unreadable") container.host("command", origin);
    else if (textsIn(command).some(Boolean))
      container.host("command", origin, commandLine(command));
    noteScripts(command, config);
  }
}

/** Any file that a command names may be run, from the workspace or from a folder that it names. */
function noteScripts(command: Node, { files, workspace, scope }: Config): void {
  const words = textsIn(command).flatMap((written) => {
    const text = scope
      .expand(written, command.place)
      .text.replace(/\$\{localWorkspaceFolder\}|\$\{?PWD\}?|\$\(pwd\)/g, ".");
    const quoted = Array.from(text.matchAll(/"([^"]*)"|'([^']*)'/g), ([, a, b]) => a ?? b ?? "");
    return [text, ...quoted, ...text.replace(/["']/g, "").split(/[\s;&|<>()=`]+/)];
  });
  const folders = [workspace];
  for (const word of words) {
    const paths = folders.map((folder) => files.locate(folder, word));
    const path = paths.findLast((each) => files.has(each) && files.tree.kind(each) === "folder");
    if (path && !folders.includes(path) && folders.length < MOST_FOLDERS) folders.push(path);
  }
  for (const name of new Set(words.flatMap((word) => [word, ...(RECIPES.get(word) ?? [])])))
    for (const folder of folders) files.inputs.add(files.locate(folder, name));
}
