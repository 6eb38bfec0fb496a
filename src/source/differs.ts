import type { Tree } from "./tree.js";

/** A path in one state of the files. */
export interface FileAt {
  readonly tree: Tree;
  readonly path: string;
}

const LARGEST_COMPARED = 256 * 1024 * 1024;

/** False only if two files are the same, but for line ends that a checkout may convert. */
export function differs(before: FileAt, after: FileAt): boolean {
  const kind = before.tree.kind(before.path);
  if (kind !== after.tree.kind(after.path)) return true;
  if (kind !== "file") return false;
  const real = before.tree.realPath?.(before.path);
  if (real !== undefined && real === after.tree.realPath?.(after.path)) return false;
  const [old, now] = [bytesOf(before), bytesOf(after)];
  if (!old || !now) return true;
  const withLf = (bytes: Buffer) => bytes.toString("latin1").replaceAll("\r\n", "\n");
  return !old.equals(now) && withLf(old) !== withLf(now);
}

function bytesOf({ tree, path }: FileAt): Buffer | undefined {
  try {
    const bytes = tree.read(path, LARGEST_COMPARED);
    return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  } catch {
    return undefined;
  }
}
