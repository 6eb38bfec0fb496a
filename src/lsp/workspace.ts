import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { DiskTree } from "../source/disk.js";
import { isWithin } from "../source/tree.js";

/** The folders that an editor has open. One behind a link is taken as a command run in it would. */
export class Workspace {
  /** The folder that paths are shown from. */
  readonly cwd: string;
  readonly #folders: readonly { named: string; real: string }[];

  constructor(cwd: string, uris: readonly string[] = []) {
    const disk = new DiskTree(cwd);
    this.#folders = uris
      .flatMap((uri) => namedBy(uri) ?? [])
      .map((named) => ({ named, real: disk.realPath(named) ?? named }));
    this.cwd = this.#folders[0]?.real ?? cwd;
  }

  /** Undefined for what is no file on this machine, such as a nameless buffer or an old revision. */
  pathOf(uri: string): string | undefined {
    const path = namedBy(uri);
    const folder = path && this.#folders.find(({ named }) => isWithin(path, named));
    return folder ? join(folder.real, relative(folder.named, path)) : path;
  }
}

function namedBy(uri: string): string | undefined {
  try {
    return resolve(fileURLToPath(uri));
  } catch {
    return undefined;
  }
}
