import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { relative, resolve, sep } from "node:path";
import type { Grant } from "../../envelope/grant.js";
import type { HostPath } from "../../envelope/host-path.js";
import { exposedByMount } from "../../envelope/sensitive-paths.js";
import { isWithin } from "../../source/tree.js";
import type { Machine } from "../driver.js";

export function realHome({ env }: Machine): string {
  const home = env.HOME || homedir();
  try {
    return realpathSync(home);
  } catch {
    return resolve(home);
  }
}

/** Where a path is if none of its own segments is a link. The root and the home are the user's own to link. */
export function declaredLocation(
  { base, up, segments }: HostPath,
  root: string,
  machine: Machine,
): string {
  const start = { "/": () => "/", "~": () => realHome(machine), ".": () => realpathSync(root) }[
    base
  ]();
  return resolve(start, ...Array<string>(up).fill(".."), ...segments);
}

/** A mount of a place on this machine, for a `Bound` to compare. */
export function mountAt(mode: "ro" | "rw", location: string): Grant {
  const segments = location.split(sep).filter(Boolean);
  return { kind: "mount", mode, path: { base: "/", up: 0, segments } };
}

/** The forbidden-path rule for a real path, now that it is known where the home folder is. */
export function exposedByRealPath(
  path: string,
  machine: Machine,
  mode: "ro" | "rw" = "ro",
): string | undefined {
  const home = realHome(machine);
  const from = (base: "/" | "~", folder: string) =>
    exposedByMount({
      mode,
      path: { base, up: 0, segments: relative(folder, path).split(sep).filter(Boolean) },
    });
  if (isWithin(home, path)) return from("/", "/") ?? "the home folder, credentials included";
  return from("/", "/") ?? (isWithin(path, home) ? from("~", home) : undefined);
}
