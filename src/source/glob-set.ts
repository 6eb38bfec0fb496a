import { makeRe } from "fast-glob/out/utils/pattern.js";

/** A lone negation would match nearly every path. */
const OPTIONS = { dot: true, nonegate: true };
/** Groups may hold slashes, so the names between the first and the last prove nothing. */
const GROUPS = /[([{].*/s;

/** The names that every matching path has among its segments. */
function fixedNames(pattern: string): string[] {
  const closing = Math.max(...[..."}])"].map((mark) => pattern.lastIndexOf(mark)));
  const outside = pattern.replace(
    GROUPS,
    () => `*${closing < 0 ? "" : pattern.slice(closing + 1)}`,
  );
  return pattern.includes("|") ? [] : outside.split("/").filter((name) => /^[\w.-]+$/.test(name));
}

function compiled(pattern: string): RegExp | undefined {
  try {
    return makeRe(pattern, OPTIONS);
  } catch {
    return undefined;
  }
}

/**
 * Says which of some globs match a relative path, which need not exist. Each is filed under its rarest
 * name, so a path is tried against few of them. One that is not valid matches nothing.
 */
export function globSet(patterns: readonly string[]): (path: string) => string[] {
  const uses = new Map<string, number>();
  for (const name of patterns.flatMap(fixedNames)) uses.set(name, (uses.get(name) ?? 0) + 1);
  const byRarity = (a: string, b: string) => (uses.get(a) ?? 0) - (uses.get(b) ?? 0);
  const byName = new Map<string, { pattern: string; expression?: RegExp }[]>();
  for (const pattern of patterns) {
    const [name = ""] = fixedNames(pattern).sort(byRarity);
    if (!byName.has(name)) byName.set(name, []);
    byName.get(name)?.push({ pattern, expression: compiled(pattern) });
  }
  return (path) =>
    [...new Set(["", ...path.split("/")])]
      .flatMap((name) => byName.get(name) ?? [])
      .flatMap(({ pattern, expression }) => (expression?.test(path) ? pattern : []));
}
