import { constants } from "node:fs";
import ASK_GIT from "../../guest/ask-git.sh?raw";
import LIST_FILES from "../../guest/list-files.sh?raw";
import PACK_FILES from "../../guest/pack-files.sh?raw";
import { bytesOf } from "./names.js";
import { downloadFile, downloadText, type Guest, type Script } from "./transport.js";

/** The workspace, as it stands in a sandbox. Nothing here writes to the guest's disk. */
export interface GuestTree extends Guest {
  readonly guestTop: string;
}

export interface Entry {
  readonly path: string;
  readonly type: "directory" | "file" | "symlink" | "other";
  readonly size: number;
  /** Its mode, size, inode and time of change. No edit can keep it, since only the kernel sets that time. */
  readonly stamp: string;
}

/** The stamp of each file that went in. */
export type Stamps = ReadonlyMap<string, string>;

const TYPES: Record<number, Entry["type"]> = {
  [constants.S_IFDIR]: "directory",
  [constants.S_IFREG]: "file",
  [constants.S_IFLNK]: "symlink",
};
const ENTRY = /^(([\da-f]+) (\d+) [^/]*) \.(?:\/(.+))?$/s;
const ANY_DEPTH = "9999";

const named = (paths: readonly string[]) =>
  bytesOf(paths.map((path) => (path ? `./${path}\0` : ".\0")).join(""));

async function listing(tree: GuestTree, script: Partial<Script>): Promise<Entry[]> {
  const purpose = "list the workspace";
  const text = await downloadText(tree, { purpose, text: LIST_FILES, ...script });
  return text.split("//\n").flatMap((line) => {
    const [, stamp, mode = "", size, path = ""] = ENTRY.exec(line) ?? [];
    const type = TYPES[Number.parseInt(mode, 16) & constants.S_IFMT] ?? "other";
    return stamp ? [{ path, type, size: Number(size), stamp }] : [];
  });
}

/** What these folders hold, where "" is the top. One that is gone holds nothing. */
export function listFolders(
  tree: GuestTree,
  folders: readonly string[],
  depth: number,
  onShortfall: Script["onShortfall"],
): Promise<Entry[]> {
  return listing(tree, {
    args: [tree.guestTop, String(depth)],
    input: named(folders),
    onShortfall,
  });
}

/** Throws in a sandbox that lacks find, stat or xargs. */
export async function takeStamps(tree: GuestTree): Promise<Stamps> {
  const args = [tree.guestTop, ANY_DEPTH, "now"];
  const entries = await listing(tree, { args, input: named([""]) });
  const timeOf = (stamp = "") => stamp.split(" ", 5).slice(3).join(" ");
  const now = timeOf(entries.at(-1)?.stamp);
  // A file from the clock's present tick could change again within it, so its stamp proves nothing.
  const settled = entries.filter(({ type, stamp }) => type !== "directory" && timeOf(stamp) < now);
  return new Map(settled.map(({ path, stamp }) => [path, stamp]));
}

/** Saves these files, or without any the whole tree, as a tar. */
export function packFiles(
  tree: GuestTree,
  paths: readonly string[] | undefined,
  archive: string | number,
  onShortfall: Script["onShortfall"],
): Promise<void> {
  const args = paths ? [tree.guestTop] : [tree.guestTop, "all"];
  const script = { purpose: "read the workspace", text: PACK_FILES, args, onShortfall };
  return downloadFile(tree, { ...script, input: paths && named(paths) }, archive);
}

const GIT_PURPOSES = {
  tracked: "learn which ignored files were added by force",
  unmerged: "look for other branches and stashes",
  head: "find the command's commits",
  commits: "read the command's commits",
};

export function gitQuestion(
  { guestTop }: GuestTree,
  question: keyof typeof GIT_PURPOSES,
  ...revisions: string[]
): Script {
  const args = [guestTop, question, ...revisions];
  return { purpose: GIT_PURPOSES[question], text: ASK_GIT, args };
}
