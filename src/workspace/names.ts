import { quote } from "../finding/words.js";

// Within this layer a path from git or tar has one character for each byte, so that none is lost.
export const bytesOf = (raw: string) => Buffer.from(raw, "latin1");
export const textOf = (raw: string) => bytesOf(raw).toString();
export const rawOf = (text: string) => Buffer.from(text).toString("latin1");
export const pathIn = (folder: string, raw: string) => bytesOf(`${rawOf(folder)}/${raw}`);

/** Also as Windows and macOS would read the name. */
export const isGitFolder = (name: string) =>
  /^(?:\.git|git~1)[. ]*(?:$|[:\\])/i.test(textOf(name).replace(/\p{Cf}/gu, ""));

/** The folder whose `.git` holds this path, if any does. */
export function repositoryOf(path: string): string | undefined {
  const names = path.split("/");
  const at = names.findIndex(isGitFolder);
  return at < 0 ? undefined : names.slice(0, at).join("/");
}

/** Whether a path plainly names something below the folder that it starts from. */
export function staysInside(path: string): boolean {
  const names = path.split(process.platform === "win32" ? /[/\\]/ : "/");
  return !path.includes("\0") && names.every((name) => !["", ".", ".."].includes(name));
}

export const parentOf = (path: string) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

/** The folders that lead to these paths, where "" is the top. */
export function foldersOf(paths: Iterable<string>): Set<string> {
  const folders = new Set([""]);
  for (const path of paths)
    for (let up = parentOf(path); !folders.has(up); up = parentOf(up)) folders.add(up);
  return folders;
}

export const isAtOrBelow = (folders: readonly string[]) => (path: string) =>
  folders.some((folder) => `${path}/`.startsWith(`${folder}/`));

const MOST_NAMED = 5;

/** One note that names the first few paths, or none if there are no paths. */
export function noteOn(what: string, paths: Iterable<string>): string[] {
  const all = [...new Set(paths)].sort();
  if (all.length === 0) return [];
  const named = all.slice(0, MOST_NAMED).map((path) => quote(textOf(path)));
  const rest = all.length > MOST_NAMED ? ` and ${all.length - MOST_NAMED} more` : "";
  return [`${what}: ${named.join(", ")}${rest}`];
}
