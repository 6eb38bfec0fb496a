import { createReadStream, lstatSync, readdirSync, rmSync } from "node:fs";
import { join, posix, relative, resolve, sep } from "node:path";
import { messageOf, SandpactError } from "../finding/error.js";
import { listed, quote } from "../finding/words.js";
import { ConnectionLost } from "../runtimes/driver.js";
import type { Checkout } from "../source/checkout.js";
import { copyOut } from "./copy.js";
import type { Scene } from "./job.js";
import { foldersOf, noteOn, rawOf, repositoryOf, staysInside } from "./names.js";
import type { Details } from "./runs/record.js";
import type { Secrets } from "./runs/secrets.js";
import { inGuest } from "./transport.js";

const KEPT_FOLDER = "kept";
const MOST_PATHS = 32;
/** For each path. */
const MOST_MIB = 256;

/** PATH FOLDER...: the folders lead to the path. Reading a pipe would never end. */
const KIND = `for each; do [ "$each" != "$1" ] && [ -L "$each" ] && echo behind && exit; done
if [ -L "$1" ]; then echo link; elif [ -d "$1" ] || [ -f "$1" ]; then echo plain; elif [ -e "$1" ]; then echo special; fi`;
const UNKEEPABLE = new Map([
  ["", "the command left no such file or folder"],
  ["link", "it is a link; name what it points to"],
  ["behind", "a folder on its way is a link; give its real path"],
  ["special", "it is no plain file or folder"],
]);

/** Refuses, before a sandbox is paid for, a path that could not be kept. */
export function requireKeepable(paths: readonly string[], checkout: Checkout): void {
  if (keptPaths(paths, checkout).length > MOST_PATHS)
    throw new SandpactError("usage", `--keep takes at most ${MOST_PATHS} paths; name their folder`);
}

/** From the top of the checkout, each once. */
export function keptPaths(paths: readonly string[], { top, prefix }: Checkout): string[] {
  const fromTop = paths.map((named) => {
    const refuse = (why: string) => new SandpactError("usage", `--keep ${quote(named)} ${why}`);
    const path = relative(top, resolve(top, prefix, named)).replaceAll(sep, "/");
    if (named === "" || path === "") throw refuse("names no file or folder in the workspace");
    if (!staysInside(path)) throw refuse("is outside the workspace; give its path from here");
    if (repositoryOf(rawOf(path)) !== undefined)
      throw refuse("is in .git; use --branch to keep commits");
    return path;
  });
  return [...new Set(fromTop)];
}

/** A path that cannot be kept is a note, and costs neither the others nor the patch. */
export async function keepPaths(scene: Scene, named: readonly string[]): Promise<Details> {
  const { workspace, journal, folder } = scene;
  const paths = workspace.checkout ? keptPaths(named, workspace.checkout) : [];
  const [kept, notes]: [string[], string[]] = [[], []];
  // The innermost first, so that what a failure removes is never a part of a folder that is listed.
  for (const path of paths.toSorted((a, b) => b.length - a.length)) {
    const to = join(folder, KEPT_FOLDER, path);
    try {
      notes.push(...(await bring(scene, path, to)));
      kept.push(path);
    } catch (error) {
      if (error instanceof ConnectionLost) throw error;
      if (!kept.some((each) => each.startsWith(`${path}/`)))
        rmSync(to, { recursive: true, force: true });
      notes.push(`${quote(path)} is not kept: ${messageOf(error)}`);
    }
  }
  if (kept.length > 0) notes.push(...(await leaksIn(join(folder, KEPT_FOLDER), journal.secrets)));
  journal.note(...notes);
  return { kept: paths.filter((path) => kept.includes(path)).map(journal.secrets.maskAll) };
}

async function bring({ execPlain, workspace }: Scene, path: string, to: string): Promise<string[]> {
  const inWorkspace = (each: string) => posix.join(workspace.guestTop, each);
  const [from, folders] = [inWorkspace(path), [...foldersOf([path])].filter(Boolean)];
  const asking = {
    purpose: `look at ${quote(from)}`,
    text: KIND,
    args: [from, ...folders.map(inWorkspace)],
  };
  const objection = UNKEEPABLE.get((await inGuest(execPlain, asking)).stdout.toString().trim());
  if (objection) throw new SandpactError("usage", objection);
  return copyOut(execPlain, from, to, MOST_MIB);
}

/** Kept files stay exact, as the patch does. */
async function leaksIn(folder: string, secrets: Secrets): Promise<string[]> {
  if (secrets.isEmpty) return [];
  const slots = new Set<string>();
  const holders: string[] = [];
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    const [path, search] = [join(folder, name), secrets.searcher()];
    const found = secrets.searcher()(rawOf(name));
    for await (const chunk of lstatSync(path).isFile() ? createReadStream(path, "latin1") : [])
      found.push(...search(chunk));
    for (const { slot } of found) slots.add(slot);
    if (found.length > 0) holders.push(rawOf(name));
  }
  return noteOn(`kept files hold the secret ${listed([...slots])}, so do not share them`, holders);
}

export const keptIn = (folder: string, { kept = [] }: Details) =>
  kept.map((path) => join(folder, KEPT_FOLDER, path));
