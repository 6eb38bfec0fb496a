import { join } from "node:path";
import type { Checkout } from "../source/checkout.js";
import type { Scene } from "./job.js";
import type { Details } from "./runs/record.js";

/** Refuses, before a sandbox is paid for, a path that could not be kept. */
export function requireKeepable(paths: readonly string[], _checkout: Checkout): void {
  if (paths.length > 0) throw new Error("this version cannot keep a path");
}

export async function keepPaths(_scene: Scene, _paths: readonly string[]): Promise<Details> {
  return {};
}

export const keptIn = (folder: string, { kept = [] }: Details) =>
  kept.map((path) => join(folder, "kept", path));
