import type { FoundFile } from "../../native/discover.js";
import type { Tree } from "../../source/tree.js";

/**
 * The old file behind each new one that has only moved: it has the same format and the same
 * sandboxes by name. Files that are alike are paired in their order, which a folder's move keeps.
 */
export function movedFiles(
  { base, head }: Record<"base" | "head", Tree>,
  { olds, news }: Record<"olds" | "news", readonly FoundFile[]>,
): Map<FoundFile, FoundFile> {
  const keyOf = ({ format, sandboxes }: FoundFile) =>
    JSON.stringify([format, sandboxes.map(({ name }) => name).sort()]);
  const gone = new Map<string, FoundFile[]>();
  for (const old of olds.filter(({ file }) => !head.kind(file.path))) {
    if (!gone.has(keyOf(old))) gone.set(keyOf(old), []);
    gone.get(keyOf(old))?.push(old);
  }
  const added = gone.size > 0 ? news.filter(({ file }) => !base.kind(file.path)) : [];
  return new Map(
    added.flatMap((now) => {
      const old = now.sandboxes.length > 0 ? gone.get(keyOf(now))?.shift() : undefined;
      return old ? [[now, old]] : [];
    }),
  );
}
