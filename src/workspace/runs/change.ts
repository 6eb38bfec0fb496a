import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { spawnGit } from "../../host/git.js";
import type { Checkout } from "../../source/checkout.js";
import { type Git, gitFailure, runGit, tryGit, userGit } from "../git.js";

/** What a run made of its base, as git's objects. */
export interface Change {
  /** A bare repository that has the objects of both sides. */
  readonly store: Git;
  readonly base: string | null;
  /** Names the resulting tree there. */
  readonly result: string;
}

/** One changed path, with a character for each byte. A side that has no file has no id. */
export interface Edit {
  readonly path: string;
  readonly isLink: boolean;
  readonly before?: string;
  readonly after?: string;
}

export const PATCH_FLAGS = ["-p", "-M", "--binary", "--full-index"];
export const RAW_DIFF = ["diff-tree", "-r", "-z", "--raw", "--no-renames"];

export function editsIn(rawDiff: string): Edit[] {
  const blob = (mode = "", id = "") => (/^1[02]/.test(mode) ? id : undefined);
  const records = rawDiff.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g);
  return Array.from(records, ([, oldMode, mode, oldId, id, path = ""]) => ({
    path,
    isLink: mode === "120000",
    before: blob(oldMode, oldId),
    after: blob(mode, id),
  }));
}

export async function editsOf({ store, base, result }: Change): Promise<Edit[]> {
  const from = base ?? (await runGit(store, ["mktree"]));
  return editsIn(await runGit(store, [...RAW_DIFF, from, result]));
}

/** The objects' contents in turn, each in as many parts as it takes, with a character for each byte. */
export async function* contentsOf(
  git: Git,
  ids: Iterable<string>,
): AsyncGenerator<[id: string, part: string]> {
  const input = Array.from(new Set(ids), (id) => `${id}\n`).join("");
  if (!input) return;
  const args = ["cat-file", "--batch", "--buffer"];
  const { child, ended } = spawnGit(git, args);
  // If git stops reading, its own message says why.
  child.stdin?.on("error", () => {}).end(input);
  const split = batchSplitter();
  for await (const chunk of child.stdout?.setEncoding("latin1") ?? []) yield* split(chunk);
  const { ok, stderr } = await ended;
  if (!ok) throw gitFailure(args, stderr);
}

/** Each object has a line with its id and size before it, and a line feed after it. */
function batchSplitter() {
  let [unread, id, left] = ["", "", 0];
  const take = (length: number) => {
    const part = unread.slice(0, length);
    unread = unread.slice(length);
    return part;
  };
  return function* (chunk: string): Generator<[id: string, part: string]> {
    unread += chunk;
    while (unread !== "") {
      if (left === 0) {
        if (!unread.includes("\n")) return;
        [id, left] = readHeader(take(unread.indexOf("\n") + 1));
      }
      const part = take(left);
      left -= part.length;
      yield [id, left > 0 ? part : part.slice(0, -1)];
    }
  };
}

function readHeader(line: string): [id: string, length: number] {
  const [id = "", , size] = line.split(" ");
  if (!size) throw new SandpactError("usage", `git lacks the object ${id}`);
  return [id, Number(size) + 1];
}

/** Writes the tree that a saved patch makes of its base. It replaces the store's index. */
export async function treeAfter(store: Git, base: string | null, patch: string | null) {
  await runGit(store, ["read-tree", base ?? "--empty"]);
  if (patch) {
    const { ok, stderr } = await tryGit(store, ["apply", "--cached", "--whitespace=nowarn", patch]);
    if (!ok) throw new SandpactError("usage", `the patch ${patch} is damaged: ${stderr}`);
  }
  return runGit(store, ["write-tree"]);
}

/** Lends the change that a saved patch makes. Nothing of the checkout's is written. */
export async function withChangeOf<T>(
  patch: string,
  base: string | null,
  { gitDir, objectFormat }: Checkout,
  use: (change: Change) => Promise<T>,
): Promise<T> {
  const cwd = mkdtempSync(join(dirname(patch), "review-"));
  try {
    const store = { cwd, env: { ...userGit(cwd).env, GIT_DIR: cwd } };
    await runGit(store, ["init", "-q", "--bare", "--template=", `--object-format=${objectFormat}`]);
    writeFileSync(join(cwd, "objects/info/alternates"), join(gitDir, "objects"));
    return await use({ store, base, result: await treeAfter(store, base, patch) });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
