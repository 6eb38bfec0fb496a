import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ContextFile } from "../../registry/build-context.js";

/** Gives a new template's folder the files of a build. */
export function writeContext(folder: string, files: readonly ContextFile[]): void {
  for (const { path, bytes, mode } of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes, { mode });
  }
}
