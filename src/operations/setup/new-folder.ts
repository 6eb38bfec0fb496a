import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { whyUnreadable } from "../../document/read.js";
import { codeOf, SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import { holdSignals } from "../../host/signals.js";
import { ARCHIVE, DEFAULT_REGISTRY } from "../../registry/layout.js";
import type { Project } from "../../registry/project.js";
import { labelOf } from "../../source/tree.js";

/** Where a template with this id would go. `remedy` says how to give another id. */
export function newFolderFor(project: Project, id: string, remedy: string): string {
  const { tree, registries, config } = project;
  if (!/^[A-Za-z0-9][\w.-]{0,99}$/.test(id) || id === ARCHIVE) {
    const message = `${quote(id)} cannot be an id; ${remedy}: a name of letters, digits, dots and dashes, other than ${ARCHIVE}`;
    throw new SandpactError("usage", message);
  }
  const folder = join(registries[0] ?? join(config.root, DEFAULT_REGISTRY), id);
  // On many disks, two names that differ only in case are one folder.
  const twin = project.folders.find((other) => other.id.toLowerCase() === id.toLowerCase());
  if (twin?.shared) {
    const message = `${twin.id} is a shared template, which none of yours may shadow; ${remedy}`;
    throw new SandpactError("usage", message);
  }
  if (twin || tree.kind(folder)) {
    const message = `${labelOf(tree, twin?.path ?? folder)} already exists; ${remedy}`;
    throw new SandpactError("usage", message);
  }
  return folder;
}

/** Makes the folder and has it filled. If that fails, no folder is left, and a signal waits for it. */
export async function inNewFolder<Result>(
  { tree }: Project,
  folder: string,
  fill: () => Promise<Result>,
): Promise<Result> {
  const release = holdSignals();
  let isMade = false;
  try {
    mkdirSync(dirname(folder), { recursive: true });
    mkdirSync(folder);
    isMade = true;
    return await fill();
  } catch (error) {
    if (isMade) rmSync(folder, { recursive: true });
    if (error instanceof SandpactError || !codeOf(error)) throw error;
    const message = `${labelOf(tree, folder)} cannot be made: ${whyUnreadable(error)}`;
    throw new SandpactError("usage", message);
  } finally {
    release();
  }
}

export function filesIn({ tree }: Project, folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((name) => join(folder, name))
    .filter((path) => !statSync(path, { throwIfNoEntry: false })?.isDirectory())
    .sort()
    .map((path) => labelOf(tree, path));
}
