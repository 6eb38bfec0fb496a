import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { crc32 } from "node:zlib";
import { codeOf, SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import type { CacheEntry } from "../../generated/types.js";
import { isGone, thisProcess } from "../../host/process.js";
import type { Machine } from "../../runtimes/driver.js";
import { setupCachePath } from "../../sandbox/run-log.js";

/** What an entry says of itself. */
interface Label {
  readonly repository: string;
  readonly template: string;
  readonly paths: string[];
}

const DEFAULT_MIB = 4096;
const ENTRY = /^[\da-f]{64}$/;
const DRAFT = /^draft\.([\d-]+)\./;
/** The label's length and the CRC-32 of all before them. */
const FOOTER_BYTES = 8;
const MOST_LABEL_BYTES = 2 ** 24;
const CHUNK_BYTES = 2 ** 20;

/**
 * What set-ups have made. An entry is one file: a tar that only a sandbox unpacks, a label and a
 * footer. It appears by a rename and is read through one descriptor, so runs need no lock.
 */
export class SetupCache {
  readonly folder: string;
  readonly mostBytes: number;

  constructor(machine: Machine) {
    const mib = machine.env.SANDPACT_CACHE_MB || String(DEFAULT_MIB);
    if (!/^\d{1,9}$/.test(mib))
      throw new SandpactError("usage", `SANDPACT_CACHE_MB is ${quote(mib)}, not a whole number`);
    this.folder = setupCachePath(machine);
    this.mostBytes = Number(mib) * 2 ** 20;
  }

  /** Undefined if there is no such entry. A damaged one is dropped, and then this throws. */
  async read<T>(key: string, use: (archive: Readable, label: Label) => Promise<T>) {
    const path = join(this.folder, key);
    const file = await open(path).catch(unlessMissing);
    if (!file) return undefined;
    try {
      const parts = await partsOf(file);
      if (!parts || parts.sum !== (await sumOf(file, parts.summed))) {
        rmSync(path, { force: true });
        throw new Error("its entry was damaged, and is dropped");
      }
      // A cache that cannot be written can still be read.
      await file.utimes(new Date(), new Date()).catch(() => {});
      const range = { start: 0, end: parts.archived - 1, highWaterMark: CHUNK_BYTES };
      return await use(file.createReadStream(range), parts.label);
    } finally {
      await file.close();
    }
  }

  /** `fill` writes the tar. The entries that were used longest ago make room for it. */
  async write(key: string, label: Label, fill: (descriptor: number) => Promise<void>) {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    this.#trim(this.mostBytes);
    const draft = join(this.folder, `draft.${thisProcess()}.${randomUUID()}`);
    const file = await open(draft, "ax+", 0o600);
    try {
      await fill(file.fd);
      const text = Buffer.from(JSON.stringify(label));
      await file.appendFile(text);
      const { size } = await file.stat();
      if (size + FOOTER_BYTES > this.mostBytes) throw new Error("it is over SANDPACT_CACHE_MB");
      const footer = Buffer.alloc(FOOTER_BYTES);
      footer.writeUInt32BE(text.length);
      footer.writeUInt32BE(await sumOf(file, size), 4);
      await file.appendFile(footer);
      renameSync(draft, join(this.folder, key));
    } finally {
      rmSync(draft, { force: true });
      await file.close();
    }
    this.#trim(this.mostBytes);
  }

  /** The last used comes first. */
  async list(): Promise<CacheEntry[]> {
    const entries: CacheEntry[] = [];
    for (const { key, size, mtime } of this.#entries()) {
      const file = await open(join(this.folder, key)).catch(unlessMissing);
      if (!file) continue;
      const parts = await partsOf(file).finally(() => file.close());
      entries.push({ key, bytes: size, usedAt: mtime.toISOString(), ...parts?.label });
    }
    return entries;
  }

  clear(): void {
    this.#trim(-1);
  }

  /** It also removes what killed runs had begun to write. */
  #trim(room: number): void {
    const remove = (name: string) => rmSync(join(this.folder, name), { force: true });
    for (const name of this.#names()) if (isGone(DRAFT.exec(name)?.[1] ?? "")) remove(name);
    let total = 0;
    for (const { key, size } of this.#entries()) {
      total += size;
      if (total > room) remove(key);
    }
  }

  #names(): string[] {
    return existsSync(this.folder) ? readdirSync(this.folder) : [];
  }

  #entries() {
    return this.#names()
      .filter((name) => ENTRY.test(name))
      .flatMap((key) => {
        const stats = lstatSync(join(this.folder, key), { throwIfNoEntry: false });
        return stats?.isFile() ? { key, size: stats.size, mtime: stats.mtime } : [];
      })
      .sort((a, b) => b.mtime.getTime() - a.mtime.getTime());
  }
}

function unlessMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
}

/** Undefined if it does not end as an entry does. */
async function partsOf(file: FileHandle) {
  const at = async (start: number, size: number) =>
    (await file.read(Buffer.alloc(size), 0, size, start)).buffer;
  const summed = (await file.stat()).size - FOOTER_BYTES;
  if (summed < 0) return undefined;
  const footer = await at(summed, FOOTER_BYTES);
  const length = footer.readUInt32BE();
  const archived = summed - length;
  if (archived < 1 || length > MOST_LABEL_BYTES) return undefined;
  try {
    const { repository, template, paths } = JSON.parse(String(await at(archived, length)));
    const label: Label = { repository, template, paths };
    return { label, archived, summed, sum: footer.readUInt32BE(4) };
  } catch {
    return undefined;
  }
}

async function sumOf(file: FileHandle, size: number): Promise<number> {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  let sum = 0;
  for (let start = 0; start < size; start += CHUNK_BYTES) {
    const { bytesRead } = await file.read(buffer, 0, Math.min(CHUNK_BYTES, size - start), start);
    sum = crc32(buffer.subarray(0, bytesRead), sum);
  }
  return sum;
}
