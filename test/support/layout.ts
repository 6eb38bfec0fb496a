import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Files, writeFiles } from "./files.js";

/** Lays out programs below a folder. `-> PATH` makes a link, and `@TOP@` stands for the folder. */
export function layOut(top: string, files: Files): void {
  for (const [name, given] of Object.entries(files)) {
    const path = join(top, name);
    const content = typeof given === "string" ? given.replaceAll("@TOP@", top) : given;
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === "string" && content.startsWith("-> "))
      symlinkSync(content.slice(3), path);
    else {
      writeFiles(top, { [name]: content });
      chmodSync(path, 0o755);
    }
  }
}
