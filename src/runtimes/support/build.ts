import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { shellWord } from "../../finding/words.js";
import type { RuntimeName } from "../../generated/types.js";
import type { BuildRequest } from "../driver.js";
import type { Spec } from "../spec.js";
import { createRunFolder, removeRunFolder } from "./run-folder.js";

export function notBuilt(provider: string, { id, image }: Spec): SandpactError {
  return new SandpactError(
    "provider",
    `${provider} has no image ${image?.source}; run \`sandpact build ${shellWord(id)}\`, with the same --runtime and --set if you gave any`,
  );
}

/** Lends a builder a private folder that holds the digested bytes, and nothing else. */
export async function withContextCopy<Result>(
  runtime: RuntimeName,
  { context, labels }: BuildRequest,
  use: (folder: string) => Promise<Result>,
): Promise<Result> {
  try {
    const hidden = join(createRunFolder(runtime, labels), "build");
    mkdirSync(hidden, { mode: 0o700 });
    const folder = join(hidden, "context");
    for (const { path, bytes, mode } of context.files) {
      const file = join(folder, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, bytes, { flag: "wx" });
      // Modes are copied into the image, where this machine's umask has no place.
      chmodSync(file, mode);
      for (let up = dirname(file); up !== hidden; up = dirname(up)) chmodSync(up, 0o755);
    }
    return await use(folder);
  } finally {
    removeRunFolder(labels.run);
  }
}
