import { join, resolve } from "node:path";
import type { Tree } from "./tree.js";

const LARGEST_FILE = 256 * 1024 * 1024;
const STAT_BYTES = 40;
const EXTENDED = 0x4000;

/** Empty if it cannot be read: git treats its optional files the same way. */
export function bytesOf(tree: Tree, path: string): Buffer {
  try {
    return Buffer.from((tree.kind(path) === "file" && tree.read(path, LARGEST_FILE)) || []);
  } catch {
    return Buffer.alloc(0);
  }
}

/** Where git keeps the state of one working tree, and what all those of a repository share. */
export function gitFolders(tree: Tree, top: string): { own: string; common: string } {
  const dotGit = join(top, ".git");
  const [, pointer] = /^gitdir: (.+)/.exec(bytesOf(tree, dotGit).toString()) ?? [];
  const own = pointer ? resolve(top, pointer) : dotGit;
  return { own, common: resolve(own, bytesOf(tree, join(own, "commondir")).toString().trim()) };
}

/**
 * The tracked files and their folders, from the top; undefined if the index does not tell. It is
 * read here and not by git, which would cost a process and run what the repository's config names.
 */
export function trackedPaths(tree: Tree, top: string): Set<string> | undefined {
  const { own, common } = gitFolders(tree, top);
  const paths = new Set<string>();
  if (!tree.kind(join(own, "index"))) return paths;
  const config = bytesOf(tree, join(common, "config")).toString();
  const hashBytes = /^[ \t]*objectformat\s*=\s*sha256/im.test(config) ? 32 : 20;
  try {
    for (const name of namesIn(bytesOf(tree, join(own, "index")), hashBytes)) {
      for (let end = name.length; end > 0; end = name.lastIndexOf("/", end - 1))
        paths.add(name.slice(0, end));
    }
    return paths;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** See gitformat-index(5). Throws a RangeError unless the file lists every entry. */
function* namesIn(index: Buffer, hashBytes: number): Generator<string> {
  const version = index.readUInt32BE(4);
  if (index.toString("latin1", 0, 4) !== "DIRC" || version > 4) throw new RangeError("no index");
  let [offset, name] = [12, Buffer.alloc(0)];
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const flags = offset + STAT_BYTES + hashBytes;
    let start = flags + (index.readUInt16BE(flags) & EXTENDED ? 4 : 2);
    let kept = 0;
    if (version === 4) {
      // A name is the one before it, less some bytes at its end, plus its own.
      let dropped = -1;
      do dropped = (dropped + 1) * 128 + (index.readUInt8(start) & 127);
      while (index.readUInt8(start++) & 128);
      kept = name.length - dropped;
    }
    const end = index.indexOf(0, start);
    if (end < 0) throw new RangeError("a cut index");
    name = Buffer.concat([name.subarray(0, kept), index.subarray(start, end)]);
    offset = version === 4 ? end + 1 : offset + ((end - offset + 8) & ~7);
    yield name.toString();
  }
  if (isSplit(index.subarray(offset, -hashBytes))) throw new RangeError("a split index");
}

function isSplit(extensions: Buffer): boolean {
  for (let at = 0; at < extensions.length; at += 8 + extensions.readUInt32BE(at + 4)) {
    if (extensions.toString("latin1", at, at + 4) === "link") return true;
  }
  return false;
}
