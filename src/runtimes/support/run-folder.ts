import { spawnSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { RuntimeName } from "../../generated/types.js";
import type { Driver, Listed } from "../driver.js";
import { fromProviderLabels, type Labels, toProviderLabels } from "../labels.js";

const PREFIX = "sandpact-run-";

/** Where a local sandbox keeps its socket and files. It is labelled, so that `reap` can find it. */
export function runFolder(run: string): string {
  return join(tmpdir(), PREFIX + run);
}

/**
 * While a folder is made or removed it has no record, so it goes by a name that holds its labels.
 * A kill at any moment then leaves nothing that cannot be listed.
 */
function transitFolder(runtime: unknown, { run, owner, process, template }: Labels): string {
  return runFolder([run, runtime, owner, process, template].join(","));
}

export function createRunFolder(runtime: RuntimeName, labels: Labels, notes: object = {}): string {
  const draft = transitFolder(runtime, labels);
  mkdirSync(draft);
  // The sandbox's user must pass through it, but need not list it.
  chmodSync(draft, 0o711);
  const record = JSON.stringify({ runtime, ...toProviderLabels(labels), ...notes });
  writeFileSync(join(draft, "run.json"), record, { mode: 0o600 });
  renameSync(draft, runFolder(labels.run));
  return runFolder(labels.run);
}

function isOurs(folder: string): boolean {
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  return Boolean(stats?.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid));
}

/** The names after the prefix, of one run's folders or of all. */
function folderNames(run?: string): string[] {
  return (existsSync(tmpdir()) ? readdirSync(tmpdir()) : [])
    .flatMap((name) => (name.startsWith(PREFIX) ? name.slice(PREFIX.length) : []))
    .filter((name) => (!run || name.split(",")[0] === run) && isOurs(runFolder(name)));
}

/** What `createRunFolder` recorded. Undefined if the folder is gone, or is somebody else's. */
export function readRunRecord(run: string): Record<string, unknown> | undefined {
  try {
    if (!isOurs(runFolder(run))) return undefined;
    return JSON.parse(readFileSync(join(runFolder(run), "run.json"), "utf8"));
  } catch {
    return undefined;
  }
}

export function listRunFolders(
  runtime: RuntimeName,
  filter: Parameters<Driver["list"]>[0],
): Listed[] {
  return folderNames(filter.run).flatMap((name) => {
    const [run, itsRuntime, owner, process, template] = name.split(",");
    const record = itsRuntime
      ? { runtime: itsRuntime, ...toProviderLabels({ run, owner, process, template }) }
      : readRunRecord(name);
    const labels = record?.runtime === runtime ? fromProviderLabels(record) : undefined;
    return labels && labels.run === run && labels.owner === filter.owner
      ? { id: `sandpact-${run}`, labels }
      : [];
  });
}

/**
 * Several times as fast as Node on a workspace, since files go on one core while folders wait for
 * the disk on another. Only rm can reach a folder whose path is too long.
 */
const REMOVE = 'find "$1" -depth -type d -print0 -o -delete | xargs -0 -n 100 rmdir; rm -rf "$1"';

export function removeRunFolder(run: string): void {
  const record = readRunRecord(run);
  const labels = fromProviderLabels(record);
  if (labels) renameSync(runFolder(run), transitFolder(record?.runtime, labels));
  for (const name of folderNames(run).filter((name) => name !== run)) {
    const options = { stdio: "ignore", env: { PATH: "/usr/bin:/bin" } } as const;
    spawnSync("/bin/sh", ["-c", REMOVE, "sh", resolve(runFolder(name))], options);
    removeTree(runFolder(name));
  }
}

function removeTree(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    unlock(path);
    rmSync(path, { recursive: true, force: true });
  }
}

/** A workload can leave folders that their owner may not enter. Links are never followed. */
function unlock(folder: string): void {
  chmodSync(folder, 0o700);
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) unlock(join(folder, entry.name));
  }
}
