import type { Machine } from "../../runtimes/driver.js";
import { SYSTEM_FOLDERS } from "../../runtimes/support/bubblewrap/plan.js";
import { follow } from "../../source/links.js";
import { isWithin } from "../../source/tree.js";

/** This machine, as a search for tools sees it. Every path is a real one. */
export interface Host extends Pick<Machine, "env"> {
  readonly home: string;
  readonly cwd: string;
  /** The checkouts, of which nothing is taken or shown. */
  readonly checkouts: readonly string[];
  /** The writable mounts, where an earlier sandbox may have planted anything. */
  readonly writable: readonly string[];
}

/** Why a tool cannot be given to a sandbox. The message ends with the next step. */
export class Unusable extends Error {}

/** Every sandbox on the host's image has it already. */
export const isOfSystem = (path: string) => SYSTEM_FOLDERS.some((top) => isWithin(path, top));

/** Names the untrusted place that a path leads to or through, if there is one. */
export function untrustedPlace(path: string, { checkouts, writable }: Host): string | undefined {
  const { links, end } = follow(path);
  const touches = (top: string) => [...links, end].some((step) => isWithin(step, top));
  const [checkout, mount] = [checkouts.find(touches), writable.find(touches)];
  if (checkout) return `the checkout ${checkout}`;
  return mount && `the writable mount ${mount}`;
}
