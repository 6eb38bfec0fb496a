import { readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { readArchive } from "./archive.js";
import { type Git, runGit } from "./git.js";
import { bytesOf } from "./names.js";
import { fileMode, MODE, type Tree } from "./store.js";

const BATCH_BYTES = 2 ** 16;

/** Turns the guest's archive into blobs in the store. No link in it is ever made or followed. */
export async function receive(store: Git, archive: string): Promise<Tree> {
  const marked = new Map<string, { mode: string; mark: number }>();

  async function* blobs() {
    let mark = 0;
    for await (const { path, type, mode, target, size, content } of readArchive(
      await open(archive),
    )) {
      const original = type === "link" && marked.get(target);
      if (original) marked.set(path, original);
      else if (type === "symlink") {
        marked.set(path, { mode: MODE.link, mark: ++mark });
        yield bytesOf(`blob\nmark :${mark}\ndata ${target.length}\n${target}`);
      } else if (type === "file") {
        marked.set(path, { mode: fileMode(mode), mark: ++mark });
        yield `blob\nmark :${mark}\ndata ${size}\n`;
        yield* content;
      }
    }
    yield "done\n";
  }

  const args = ["fast-import", "--quiet", "--done", "--depth=0", "--export-marks=marks"];
  await runGit(store, ["-c", "fastimport.unpackLimit=0", ...args], { input: batched(blobs()) });
  const lines = readFileSync(join(store.cwd, "marks"), "utf8").split("\n");
  const ids = new Map(lines.map((line) => line.split(" ") as [string, string]));
  return new Map(
    [...marked].map(([path, { mode, mark }]) => [path, { mode, id: ids.get(`:${mark}`) ?? "" }]),
  );
}

/** Each write wakes git, and a small file would take two. */
async function* batched(chunks: AsyncIterable<Uint8Array | string>): AsyncGenerator<Buffer> {
  const batch: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
    batch.push(bytes);
    size += bytes.length;
    if (size < BATCH_BYTES) continue;
    yield Buffer.concat(batch.splice(0));
    size = 0;
  }
  yield Buffer.concat(batch);
}
