import { writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import RESUME_FILES from "../../guest/resume-files.sh?raw";
import { SandpactError } from "../finding/error.js";
import { shellWord } from "../finding/words.js";
import type { Earlier } from "./earlier.js";
import type { Git } from "./git.js";
import { bytesOf, noteOn } from "./names.js";
import { editsOf, treeAfter } from "./runs/change.js";
import type { Workspace } from "./send.js";
import { readTree, sendArchive, storeIn, type Tree, writeTree } from "./store.js";
import { isOnlyCached } from "./survey.js";
import { type Exec, inGuest } from "./transport.js";

const PURPOSE = "put the earlier run's files into the sandbox";
const LIST = "sandpact-carried";
/** Keeps a command line far below the system's limit. */
const PATHS_A_LINE = 32;

/**
 * Lays an earlier run's changes over the workspace, as if the command had made them, so that the new
 * patch holds them too. It gives notes.
 */
export async function resume(
  exec: Exec,
  workspace: Workspace,
  folder: string,
  { record }: Earlier,
): Promise<string[]> {
  if (!record.patch) return [];
  const store = storeIn(folder);
  const { base, baseFiles, copiedFiles, setup } = workspace;
  const result = await treeAfter(store, base, record.patch);
  const edited = new Set((await editsOf({ store, base, result })).map(({ path }) => path));
  const files: Tree = new Map(
    [...(await readTree(store, result))].filter(([path]) => edited.has(path)),
  );
  const [unsaved] = noteOn(
    `setup.cachePaths would keep these files of run ${record.id} out of the new patch`,
    [...files.keys()].filter(isOnlyCached(workspace)),
  );
  if (unsaved)
    throw new SandpactError(
      "usage",
      `${unsaved}; continue under ${record.template} as it ran, or narrow cachePaths`,
    );
  await remove(exec, workspace, [...edited]);
  await send(exec, workspace, store, files);

  // What set-up wrote or --copy brought is left out of the patch, and these must not be.
  if (setup) {
    setup.written = setup.written.filter(({ path }) => !edited.has(path));
    setup.removed = setup.removed.filter((path) => !edited.has(path));
  }
  const copies = [...copiedFiles].filter(([path]) => edited.has(path));
  for (const [path] of copies) copiedFiles.delete(path);
  const replaced = copies.flatMap(([path, { id }]) =>
    [files, baseFiles].some((tree) => tree.get(path)?.id === id) ? [] : path,
  );
  return noteOn(`the files of run ${record.id} replace your --copy of`, replaced);
}

/** Also what will be replaced, since tar would write through a link. A script on stdin can name any bytes. */
async function remove(exec: Exec, { guestTop }: Workspace, paths: readonly string[]) {
  const linesOf = (command: string, words: readonly string[]) =>
    Array.from({ length: Math.ceil(words.length / PATHS_A_LINE) }, (_, line) => {
      const some = words.slice(line * PATHS_A_LINE, (line + 1) * PATHS_A_LINE);
      return `${command} -- ${some.map(shellWord).join(" ")}\n`;
    });
  const folders = [...new Set(paths.map(posix.dirname))].filter((path) => path !== ".");
  const script = [
    'prune() { rmdir -p "$@" 2>/dev/null || :; }\n',
    ...linesOf("rm -rf", paths),
    ...linesOf("prune", folders),
  ];
  const input = bytesOf(script.join(""));
  await inGuest(exec, { purpose: PURPOSE, text: 'cd "$1" && sh -es', args: [guestTop], input });
}

async function send(exec: Exec, { guestTop, guestPath }: Workspace, store: Git, files: Tree) {
  // Without the ./ a leading colon would be read as pathspec magic.
  const list = Array.from(files.keys(), (path) => `./${path}\0`).join("");
  writeFileSync(join(store.cwd, LIST), bytesOf(list));
  const { tree } = await writeTree(store, files);
  await sendArchive(store, tree, [LIST], (stdin) =>
    inGuest(exec, { purpose: PURPOSE, text: RESUME_FILES, args: [guestTop, guestPath] }, { stdin }),
  );
}
