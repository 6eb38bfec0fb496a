import { resolve } from "node:path";
import glob from "fast-glob";
import type { Entry, Tree } from "./tree.js";

export function isPattern(text: string): boolean {
  return glob.isDynamicPattern(text);
}

/** The files and folders that match, from the tree's working directory. Throws if one cannot be listed. */
export function pathsMatching(
  tree: Tree,
  pattern: string,
  options: Pick<glob.Options, "cwd" | "dot"> = {},
): string[] {
  // fast-glob spells a path with slashes on Windows too, and a tree knows only the system's spelling.
  const kindOf = (path: string) => tree.kind(resolve(path));
  const stat = (path: string) => {
    const kind = kindOf(path);
    if (kind) return asNodeEntry({ name: path, kind, isLink: false });
    throw Object.assign(new Error("it does not exist"), { code: "ENOENT" });
  };
  const fs = {
    readdirSync: (path: string) => (kindOf(path) ? tree.list(resolve(path)).map(asNodeEntry) : []),
    lstatSync: stat,
    statSync: stat,
  };
  return glob
    .sync(pattern, {
      cwd: tree.cwd,
      // Its types ask for every form of Node's functions, of which it calls only these.
      fs: fs as unknown as glob.FileSystemAdapter,
      onlyFiles: false,
      followSymbolicLinks: false,
      ignore: ["**/node_modules/**"],
      ...options,
    })
    .sort();
}

function asNodeEntry({ name, kind, isLink }: Entry) {
  const never = () => false;
  return {
    name,
    isFile: () => kind === "file" && !isLink,
    isDirectory: () => kind === "folder" && !isLink,
    isSymbolicLink: () => isLink,
    isBlockDevice: never,
    isCharacterDevice: never,
    isFIFO: never,
    isSocket: never,
  };
}
