import type { FileHandle } from "node:fs/promises";
import { rawOf } from "./names.js";

export interface ArchiveEntry {
  /** As the archive has it, less a leading `./` and a trailing slash. It may lead anywhere. */
  readonly path: string;
  readonly type: string;
  readonly mode: number;
  readonly size: number;
  /** Where a symbolic link points, or the path of the earlier entry that a hard link repeats. */
  readonly target: string;
  /** Read all of it or none. */
  readonly content: AsyncIterable<Buffer>;
}

const trimmed = (path: string) => path.replace(/^\.(?:\/|$)/, "").replace(/(?<=.)\/$/s, "");

/** Reads a tar, or several in a row, and then closes the file. It writes nothing. */
export async function* readArchive(file: FileHandle): AsyncGenerator<ArchiveEntry> {
  const { default: tar } = await import("tar-stream");
  // Its types lack this option, which its README has.
  const entries = tar.extract({ filenameEncoding: "latin1" } as object);
  const source = file.createReadStream({ start: 0, highWaterMark: 2 ** 18 });
  source.on("error", (error) => entries.destroy(error));
  source.pipe(entries as unknown as NodeJS.WritableStream);
  try {
    for await (const entry of entries) {
      const { name, linkname, type, mode, size } = entry.header;
      // The library reads a pax header's names as UTF-8, whatever it is told.
      const { pax } = entry.header as { pax?: Record<string, string> | null };
      const target = pax?.linkpath ? rawOf(pax.linkpath) : (linkname ?? "");
      const path = trimmed(pax?.path ? rawOf(pax.path) : name);
      const content = entry as AsyncIterable<Buffer>;
      const header = { type: type ?? "unknown", mode: mode ?? 0, size: size ?? 0 };
      if (path)
        yield { ...header, path, target: type === "link" ? trimmed(target) : target, content };
      entry.resume();
    }
  } finally {
    source.destroy();
  }
}
