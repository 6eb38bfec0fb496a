import { spawnSync } from "node:child_process";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { RuntimeName } from "../../generated/types.js";
import type { Driver, Listed } from "../driver.js";
import { fromProviderLabels, type Labels, toProviderLabels } from "../labels.js";

const PREFIX = "sandpact-run-";

/** Where a local sandbox keeps its socket and files. It is labelled, so that `reap` can find it. */
export function runFolder(run: string): string {
  return join(tmpdir(), PREFIX + run);
}

export function createRunFolder(runtime: RuntimeName, labels: Labels, notes: object = {}): string {
  const folder = runFolder(labels.run);
  // The sandbox's user must pass through it, but need not list it.
  mkdirSync(folder);
  chmodSync(folder, 0o711);
  const record = JSON.stringify({ runtime, ...toProviderLabels(labels), ...notes });
  writeFileSync(join(folder, "run.tmp"), record, { mode: 0o600 });
  renameSync(join(folder, "run.tmp"), join(folder, "run.json"));
  return folder;
}

/** What `createRunFolder` recorded. Undefined if the folder is gone, or is somebody else's. */
export function readRunRecord(run: string): Record<string, unknown> | undefined {
  try {
    const stats = lstatSync(runFolder(run));
    if (!stats.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid)) return undefined;
    return JSON.parse(readFileSync(join(runFolder(run), "run.json"), "utf8"));
  } catch {
    return undefined;
  }
}

export function listRunFolders(
  runtime: RuntimeName,
  filter: Parameters<Driver["list"]>[0],
): Listed[] {
  const runs = filter.run
    ? [filter.run]
    : readdirSync(tmpdir()).flatMap((name) =>
        name.startsWith(PREFIX) ? name.slice(PREFIX.length) : [],
      );
  return runs.flatMap((run) => {
    const record = readRunRecord(run);
    const labels = record?.runtime === runtime ? fromProviderLabels(record) : undefined;
    return labels?.run === run && labels.owner === filter.owner
      ? { id: `sandpact-${run}`, labels }
      : [];
  });
}

/** The record goes last, so that a removal that fails half way can still be found. */
export function removeRunFolder(run: string): void {
  if (!readRunRecord(run)) return;
  const folder = runFolder(run);
  const paths = readdirSync(folder).flatMap((name) =>
    name === "run.json" ? [] : join(folder, name),
  );
  // On a workspace, rm takes a third of Node's time. Whatever it leaves is tried again.
  spawnSync("/bin/rm", ["-rf", "--", ...paths], { stdio: "ignore" });
  for (const path of paths) removeTree(path);
  rmSync(folder, { recursive: true, force: true });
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
