import { readlinkSync } from "node:fs";
import { join, parse, sep } from "node:path";

const MOST_LINKS = 40;

/** What the link at a path holds. Undefined where there is no link. */
export type LinkReader = (path: string) => string | undefined;

export const linkOnDisk: LinkReader = (path) => {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
};

/**
 * Where an absolute path leads, whether or not anything is there, and each link on the way.
 * Whoever can replace one of those decides where it leads.
 */
export function follow(path: string, linkAt = linkOnDisk): { links: string[]; end: string } {
  const links: string[] = [];
  let end = parse(path).root;
  const steps = path.slice(end.length).split(sep).reverse();
  while (steps.length > 0) {
    const next = join(end, steps.pop() ?? "");
    const target = links.length < MOST_LINKS ? linkAt(next) : undefined;
    if (target === undefined) end = next;
    else {
      links.push(next);
      const { root } = parse(target);
      end = root || end;
      steps.push(...target.slice(root.length).replaceAll("/", sep).split(sep).reverse());
    }
  }
  return { links, end };
}
