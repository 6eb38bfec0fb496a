import type { Facts } from "./guest.js";

export interface Mounted {
  readonly point: string;
  /** The part of its file system that it shows: "/" unless it is a bind mount. */
  readonly root: string;
  readonly type: string;
  readonly source: string;
  readonly mode: "ro" | "rw";
}

const ROW = /^\d+ \d+ \S+ ([^ ]+) ([^ ]+) (r[ow])[^ ]*(?: [^ ]+)*? - ([^ ]+) ([^ ]*) (ro\b)?/;

/** The topmost mount at each point. Undefined if the table, or any row of it, cannot be read. */
export function mountTable(facts: Facts): Mounted[] | undefined {
  const byPoint = new Map<string, Mounted>();
  for (const row of facts.all("mountinfo")) {
    const [, root, point, mode, type, source = "", readOnlyFileSystem] = ROW.exec(row) ?? [];
    if (!root || !point || !type) return undefined;
    byPoint.set(point, {
      point: unescaped(point),
      root: unescaped(root),
      type,
      source,
      mode: mode === "ro" || readOnlyFileSystem ? "ro" : "rw",
    });
  }
  return byPoint.size > 0 ? [...byPoint.values()] : undefined;
}

const unescaped = (path: string) =>
  path.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** Of these mounts, the deepest that holds the path. */
export function holderOf<Entry extends { readonly point: string }>(
  path: string,
  mounts: readonly Entry[],
): Entry | undefined {
  return mounts
    .filter(({ point }) => isWithin(path, point))
    .sort((a, b) => b.point.length - a.point.length)[0];
}
