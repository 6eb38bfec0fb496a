import { dirname, isAbsolute, join } from "node:path";
import { bytesOf, statOf } from "./disk.js";

/** 64 bits, little-endian: x86-64 and ARM64. */
const MAGIC = "\x7fELF\x02\x01";
const [HEADER_BYTES, SEGMENT_BYTES, ENTRY_BYTES] = [64, 56, 16];
const [PT_LOAD, PT_DYNAMIC, PT_INTERP] = [1, 2, 3];
const [DT_NEEDED, DT_STRTAB, DT_RPATH, DT_RUNPATH] = [1, 5, 15, 29];

const numberAt = (bytes: Buffer, at: number) => Number(bytes.readBigUInt64LE(at));

const rowsOf = (bytes: Buffer, size: number) =>
  Array.from({ length: Math.floor(bytes.length / size) }, (_, row) => bytes.subarray(row * size));

/**
 * A native program's loader, and the libraries that it finds in folders of its own choice, as those of
 * Homebrew and Nix do. `ldd` would tell more, but may run the program.
 */
export function librariesOf(file: string): string[] {
  const header = bytesOf(file, HEADER_BYTES);
  if (header.length < HEADER_BYTES || header.toString("latin1", 0, MAGIC.length) !== MAGIC)
    return [];
  const table = bytesOf(file, header.readUInt16LE(56) * SEGMENT_BYTES, numberAt(header, 32));
  const segments = rowsOf(table, SEGMENT_BYTES).map((row) => ({
    type: row.readUInt32LE(0),
    offset: numberAt(row, 8),
    address: numberAt(row, 16),
    size: numberAt(row, 32),
  }));
  const ofType = (wanted: number) => segments.filter(({ type }) => type === wanted);
  const stringAt = (offset: number) =>
    String(bytesOf(file, 4096, offset))
      .split("\0", 1)
      .join("");
  const entries = ofType(PT_DYNAMIC)
    .slice(0, 1)
    .flatMap(({ offset, size }) =>
      rowsOf(bytesOf(file, Math.min(size, 16384), offset), ENTRY_BYTES),
    );
  const valuesOf = (...tags: number[]) =>
    entries.filter((row) => tags.includes(numberAt(row, 0))).map((row) => numberAt(row, 8));

  const [strings = -1] = valuesOf(DT_STRTAB);
  const holder = ofType(PT_LOAD).find(
    ({ address, size }) => strings >= address && strings < address + size,
  );
  const stringsOf = (...tags: number[]) =>
    holder
      ? valuesOf(...tags).map((at) => stringAt(holder.offset + strings - holder.address + at))
      : [];
  const folders = stringsOf(DT_RPATH, DT_RUNPATH)
    .flatMap((list) => list.replace(/\$ORIGIN|\$\{ORIGIN\}/g, () => dirname(file)).split(":"))
    .filter(isAbsolute);
  const isLibrary = (path: string) => isAbsolute(path) && statOf(path)?.isFile();
  const needed = stringsOf(DT_NEEDED).flatMap(
    (name) => [name, ...folders.map((folder) => join(folder, name))].find(isLibrary) ?? [],
  );
  const loaders = ofType(PT_INTERP)
    .slice(0, 1)
    .map(({ offset }) => stringAt(offset));
  return [...loaders.filter(isLibrary), ...needed];
}
