import { type Dirent, opendirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { gateNames } from "../registry/gate.js";
import { isConfig } from "../registry/layout.js";

export interface Found {
  /** Sockets and named pipes. A read-only mount does not keep a program from writing to them. */
  readonly channels: string[];
  readonly repositories: string[];
  /** The gates and configs of any project. */
  readonly approvals: string[];
  readonly unlisted: string[];
  entriesLeft: number;
}

/** The nearest entries first. No link is followed, since it leads elsewhere inside the sandbox. */
export function search(top: string, covered: readonly string[], entriesLeft: number): Found {
  const found: Found = {
    channels: [],
    repositories: [],
    approvals: [],
    unlisted: [],
    entriesLeft,
  };
  const stats = statSync(top);
  const folders = stats.isDirectory() ? [top] : [];
  const sort = (path: string, entry: typeof stats | Dirent) => {
    const name = basename(path);
    if (entry.isSocket() || entry.isFIFO()) found.channels.push(path);
    else if (isApproval(path)) found.approvals.push(path);
    else if (!entry.isDirectory() || covered.includes(path)) return;
    else (name === ".git" ? found.repositories : folders).push(path);
  };
  if (!stats.isDirectory()) sort(top, stats);
  for (const folder of folders)
    for (const entry of entriesIn(folder, found)) sort(join(folder, entry.name), entry);
  return found;
}

const isApproval = (path: string) =>
  isConfig(path) || gateNames([{ name: basename(path) }]).length > 0;

function entriesIn(folder: string, found: Found): Dirent[] {
  const entries: Dirent[] = [];
  if (found.entriesLeft < 0) return entries;
  try {
    const listing = opendirSync(folder);
    for (
      let entry = listing.readSync();
      entry && found.entriesLeft-- > 0;
      entry = listing.readSync()
    )
      entries.push(entry);
    listing.closeSync();
  } catch {
    found.unlisted.push(folder);
  }
  return entries;
}
