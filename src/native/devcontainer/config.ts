import { basename, dirname, posix, relative, sep } from "node:path";
import type { Node } from "../../document/node.js";
import type { Scope } from "../docker/container.js";
import { type Files, gitTopOf } from "../docker/files.js";
import { textOf, valueAt } from "../docker/nodes.js";
import { devcontainerVariables } from "../docker/variables.js";

/** A devcontainer.json, and the folders that its paths and variables stand for. */
export interface Config {
  readonly node: Node;
  readonly folder: string;
  readonly workspace: string;
  /** What the CLI mounts when `workspaceMount` is left out. */
  readonly mounted: { readonly source: string; readonly target: string };
  readonly files: Files;
  readonly scope: Scope;
}

/** The folder that an editor opens to use a config in `folder`, if its place tells. */
function workspaceOf(folder: string): string | undefined {
  const holder = [folder, dirname(folder)].find((each) => basename(each) === ".devcontainer");
  return holder && dirname(holder);
}

export function configOf(node: Node, folder: string, workspace: string, files: Files): Config {
  const source = gitTopOf(files.tree, workspace) ?? workspace;
  const target = `/workspaces/${basename(source)}`;
  const known = new Map([["localWorkspaceFolderBasename", basename(workspace)]]);
  const expand = devcontainerVariables(known);
  const inside = textOf(valueAt(node, "workspaceFolder"));
  const opened = inside
    ? expand(inside).text
    : posix.join(target, ...relative(source, workspace).split(sep));
  known.set("containerWorkspaceFolder", opened);
  known.set("containerWorkspaceFolderBasename", posix.basename(opened));
  const scope = { expand, workspace, startedIn: workspace, folderOf: () => workspace };
  return { node, folder, workspace, mounted: { source, target }, files, scope };
}

/** A path to a file, with the workspace's variable filled in. */
export function withWorkspace(path: string, { workspace }: Config): string {
  return path.replace(/^\$\{localWorkspaceFolder\}/, () => workspace);
}

/** The folder that a config file is opened with. */
export function openedWith(path: string, root: string): string {
  const folder = dirname(path);
  return workspaceOf(folder) ?? (basename(path).startsWith(".") ? folder : root);
}
