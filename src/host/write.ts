import { randomUUID } from "node:crypto";
import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fsyncSync,
  lstatSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { codeOf } from "../finding/error.js";
import { holdSignals } from "./signals.js";

type Content = string | Uint8Array;

/** Writes a new file whole or not at all. It throws if anything has its name. */
export function createFile(path: string, content: Content, mode?: number): void {
  if (lstatSync(path, { throwIfNoEntry: false }))
    throw Object.assign(new Error("it exists already"), { code: "EEXIST" });
  replaceFile(path, content, mode);
}

/**
 * Writes a file so that a reader sees the old one or the new one, and never a part of either. It
 * keeps its mode and owner, and a link stays a link. `write-file-atomic` would do as much, but on a
 * disk that fills up it takes a short write for a whole one.
 */
export function replaceFile(path: string, content: Content, mode?: number): void {
  const old = statSync(path, { throwIfNoEntry: false });
  const target = old ? realpathSync(path) : path;
  // A rename asks only the folder, and would replace a file that is marked read-only.
  if (old) accessSync(target, constants.W_OK);
  const draft = `${target}.${randomUUID()}.tmp`;
  const release = holdSignals();
  try {
    const descriptor = openSync(draft, "wx", old?.mode ?? mode);
    try {
      writeFileSync(descriptor, content);
      if (old) takeOver(descriptor, old);
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameSync(draft, target);
  } finally {
    release();
    rmSync(draft, { force: true });
  }
}

function takeOver(descriptor: number, { uid, gid, mode }: Stats): void {
  try {
    fchownSync(descriptor, uid, gid);
  } catch (error) {
    // Only root can give a file away, and only to a user that its namespace knows.
    if (!["EPERM", "EINVAL"].includes(codeOf(error) ?? "")) throw error;
  }
  // The umask may have cut the mode that the draft was opened with.
  fchmodSync(descriptor, mode);
}
