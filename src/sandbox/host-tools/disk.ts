// A search looks in many places that may be absent or closed. Either way, nothing is there for it.
import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readSync,
  type Stats,
  statSync,
} from "node:fs";
import { dirname } from "node:path";

const MOST_TEXT_BYTES = 4 * 1024 * 1024;

export function statOf(path: string): Stats | undefined {
  return existsSync(path) ? statSync(path) : undefined;
}

export function isProgram(path: string): boolean {
  const stats = statOf(path);
  return Boolean(stats?.isFile() && stats.mode & 0o111);
}

/** Only of a regular file, since a named pipe would never end. */
export function bytesOf(path: string, length: number, position = 0): Buffer {
  const stats = statOf(path);
  if (!stats?.isFile() || position >= stats.size) return Buffer.alloc(0);
  const bytes = Buffer.alloc(Math.min(length, stats.size - position));
  try {
    const file = openSync(path, "r");
    const read = readSync(file, bytes, { position });
    closeSync(file);
    return bytes.subarray(0, read);
  } catch {
    return Buffer.alloc(0);
  }
}

export const textOf = (path: string, length = MOST_TEXT_BYTES): string =>
  new TextDecoder().decode(bytesOf(path, length));

export function jsonOf(path: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(textOf(path)));
  } catch {
    return {};
  }
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch {
    return [];
  }
}

/** The folder, then each one that holds it. */
export const upFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...upFrom(dirname(folder))];
