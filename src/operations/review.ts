import { createReadStream } from "node:fs";
import { relative, resolve } from "node:path";
import type { ReviewedRun, ReviewReport, RunRecord } from "../generated/types.js";
import type { Options } from "../options.js";
import { locatorFor } from "../project/select.js";
import { isGitTop, upToGitTop } from "../source/ancestors.js";
import { flagsOf } from "../workspace/runs/flags-of.js";
import { applyPatch, pathsIn } from "../workspace/runs/patch.js";
import { createRunStore } from "../workspace/runs/store.js";

function storeAround(options: Options) {
  const { tree } = locatorFor(options);
  const top = [...upToGitTop(tree, tree.cwd)].find((each) => isGitTop(tree, each)) ?? tree.cwd;
  return { cwd: tree.cwd, top, store: createRunStore(top) };
}

function reviewed({ formatVersion, ...run }: RunRecord, cwd: string): ReviewedRun {
  return { ...run, patch: run.patch && relative(cwd, run.patch), flagged: run.flagged ?? [] };
}

/** Flags are found afresh in the patch that would be applied, under the config as it is now. */
async function inspect(id: string, options: Options) {
  const { cwd, top, store } = storeAround(options);
  const record = store.get(id);
  const paths = record.patch ? await pathsIn(top, record.patch) : [];
  const changed = paths.map(String);
  const flagged = flagsOf(changed, top, options, record.flagged);
  const run = { ...reviewed(record, cwd), flagged, changed };
  return { top, store, patch: record.patch, paths, run };
}

export function listRuns(options: Options): ReviewReport {
  const { cwd, store } = storeAround(options);
  const { runs, ...others } = store.list();
  return { formatVersion: 1, runs: runs.map((run) => reviewed(run, cwd)), ...others };
}

export async function showRun(id: string, options: Options): Promise<ReviewReport> {
  return { formatVersion: 1, runs: [(await inspect(id, options)).run] };
}

export async function applyRun(id: string, options: Options): Promise<ReviewReport> {
  const { top, store, patch, paths, run } = await inspect(id, options);
  if (run.unsaved) {
    const reason = `no patch could be made; see \`sandpact review show ${run.id}\``;
    return { formatVersion: 1, runs: [run], applied: false, reason };
  }
  const reason = patch ? await store.inTurn(() => applyPatch(top, patch, paths)) : undefined;
  return { formatVersion: 1, runs: [run], applied: reason === undefined, reason };
}

export function dropRun(id: string, options: Options): ReviewReport {
  return { formatVersion: 1, runs: [], dropped: storeAround(options).store.drop(id) };
}

/** In batches, since a patch may be large. Only a line feed ends a line. */
export async function* patchLines(patch: string, { cwd = "." }: Options): AsyncGenerator<string[]> {
  let unended = "";
  for await (const chunk of createReadStream(resolve(cwd, patch), "utf8")) {
    const [first, ...rest]: string[] = chunk.split("\n");
    const lines = [unended + first, ...rest];
    unended = lines.pop() ?? "";
    yield lines;
  }
  if (unended) yield [unended];
}
