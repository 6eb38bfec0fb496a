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
  const steps = path.split(sep).reverse();
  let end = parse(path).root;
  while (steps.length > 0) {
    const next = join(end, steps.pop() ?? "");
    const target = links.length < MOST_LINKS ? linkAt(next) : undefined;
    if (target === undefined) end = next;
    else {
      links.push(next);
      end = parse(target).root || end;
      steps.push(...target.split("/").reverse());
    }
  }
  return { links, end };
}
