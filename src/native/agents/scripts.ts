import { resolve } from "node:path";
import { grantValue } from "../../envelope/grant.js";
import { isWithin, type Tree } from "../../source/tree.js";
import type { NativeGrant, NativeSandbox } from "../sandbox.js";

/** A variable or a substitution before a slash, as in "$CLAUDE_PROJECT_DIR"/hook.sh. */
const START = /(\$\{[^{}$]*\}|\$\w+|\$\([^()$]*\))(["']?)(?=\/|\s|$)/g;
const PROJECT = /project|workspace|root|pwd|toplevel/i;
const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'()<>])+/g;
const SCRIPT = /\.(?:sh|bash|zsh|fish|ps1|bat|cmd|[cm]?[jt]s|py|rb|pl|php|lua|go|jar)$/i;
const RUNS_NEXT =
  /^(?:(?:\S*\/)?(?:(?:ba|z|da)?sh|node|python[\d.]*|ruby|perl|env)|source|exec|\.)$/;

/** The files below `root` that an agent's host commands run, each with the first that does. */
export function scriptsOf(
  { agent, granted }: NativeSandbox,
  tree: Tree,
  root: string,
): Map<string, NativeGrant> {
  const scripts = new Map<string, NativeGrant>();
  for (const each of granted) {
    const { grant } = each;
    if (!agent || grant.kind !== "host" || grant.name !== "command") continue;
    for (const path of pathsRunBy(grantValue(grant) ?? "", agent.project, tree))
      if (!scripts.has(path) && isWithin(path, root)) scripts.set(path, each);
  }
  return scripts;
}

function pathsRunBy(line: string, project: string, tree: Tree): string[] {
  const text = line.replace(START, (all, name, quote) => (PROJECT.test(name) ? `.${quote}` : all));
  const commands = text.split(/[;&|\n]/);
  // What stands in quotes may be a command too, as after `sh -c`.
  const inner = commands.flatMap((command) => command.split(/\s-\w?c\s+["']/).slice(1));
  const lists = [...commands, ...inner].map(wordsOf);
  const entered = lists.find(([first]) => first === "cd")?.[1];
  const folders = [resolve(project, entered ?? "."), project];
  return lists.flatMap(programsAmong).flatMap((word) => {
    const paths = folders.map((folder) => resolve(folder, word));
    const kinds = paths.map((path) => tree.kind(path));
    // One that is missing runs as soon as someone writes it.
    const isMissing = /^\.\S*$/.test(word) && kinds.every((kind) => !kind);
    return paths[isMissing ? 0 : kinds.indexOf("file")] ?? [];
  });
}

function wordsOf(command: string): string[] {
  return (command.match(WORD) ?? [])
    .map((word) => word.replace(/["']/g, ""))
    .filter((word) => !/^-|^\w+=|[\0*]/.test(word));
}

/** A file that a command only reads, such as README.md, is none of them. */
function programsAmong(words: readonly string[]): string[] {
  return words.filter((word, index) => {
    const before = words[index - 1];
    return SCRIPT.test(word) || (before ? RUNS_NEXT.test(before) : word.includes("/"));
  });
}
