import { createReadStream } from "node:fs";
import type { ReviewedRun, ReviewReport, RunRecord } from "../generated/types.js";
import type { Options } from "../options.js";
import { locatorFor } from "../project/select.js";
import { isGitTop, upToGitTop } from "../source/ancestors.js";
import { findCheckout } from "../source/checkout.js";
import { labelOf } from "../source/tree.js";
import { keptIn } from "../workspace/keep.js";
import { type Change, editsOf, withChangeOf } from "../workspace/runs/change.js";
import { flagsOf } from "../workspace/runs/flags-of.js";
import { readLog } from "../workspace/runs/log.js";
import { applyPatch, isApplied, pathsIn } from "../workspace/runs/patch.js";
import { appliedAncestor, applyRemainder } from "../workspace/runs/remainder.js";
import { Secrets } from "../workspace/runs/secrets.js";
import { createRunStore } from "../workspace/runs/store.js";

export function storeAround(options: Options) {
  const { tree } = locatorFor(options);
  const top = [...upToGitTop(tree, tree.cwd)].find((each) => isGitTop(tree, each)) ?? tree.cwd;
  return { cwd: tree.cwd, top, store: createRunStore(top) };
}

function reviewed(record: RunRecord, { cwd, store }: ReturnType<typeof storeAround>): ReviewedRun {
  const { formatVersion, secretsAt, ranUnder, ...run } = record;
  const fromHere = (path: string) => labelOf({ cwd }, path);
  return {
    ...run,
    patch: run.patch && fromHere(run.patch),
    flagged: run.flagged ?? [],
    ...(run.kept && { kept: keptIn(store.folderOf(run.id), run).map(fromHere) }),
  };
}

/** Flags are found afresh in the patch that would be applied, under the config as it is now. */
async function inspect(id: string, options: Options) {
  const around = storeAround(options);
  const { top, store } = around;
  const record = store.get(id);
  const paths = record.patch ? await pathsIn(top, record.patch) : [];
  const { mask } = await secretsOf(record);
  const saved = record.flagged ?? [];
  const known = new Set(saved.map(({ path }) => path));
  const fresh = (await flagsAfresh(record, paths, top, options))
    .map((flag) => ({ ...flag, path: mask(flag.path) }))
    .filter(({ path }) => !known.has(path));
  const changed = paths.map((path) => mask(String(path)));
  const run = { ...reviewed(record, around), flagged: [...saved, ...fresh], changed };
  return { top, store, record, paths, run, mask };
}

const secretsOf = async ({ patch, secretsAt = [] }: RunRecord) =>
  patch ? Secrets.in(patch, secretsAt) : Secrets.of({});

async function flagsAfresh(
  { patch, base }: RunRecord,
  paths: readonly Buffer[],
  top: string,
  options: Options,
) {
  if (!patch) return [];
  const checkout = findCheckout(top);
  const inFull = async (change: Change) => flagsOf(await editsOf(change), top, options, change);
  // The base may be gone by now. The paths still tell much, and the saved flags the rest.
  const flags =
    checkout && (await withChangeOf(patch, base, checkout, inFull).catch(() => undefined));
  const edits = paths.map((path) => ({ path: path.toString("latin1"), isLink: false }));
  return flags ?? flagsOf(edits, top, options);
}

export function listRuns(options: Options): ReviewReport {
  const around = storeAround(options);
  const { runs, ...others } = around.store.list();
  return { formatVersion: 1, runs: runs.map((run) => reviewed(run, around)), ...others };
}

export async function showRun(id: string, options: Options): Promise<ReviewReport> {
  return { formatVersion: 1, runs: [(await inspect(id, options)).run] };
}

export function logOfRun(id: string, options: Options): ReviewReport {
  const around = storeAround(options);
  const record = around.store.get(id);
  const events = readLog(around.store.folderOf(record.id)) ?? [];
  return { formatVersion: 1, runs: [reviewed(record, around)], events };
}

export async function applyRun(id: string, options: Options): Promise<ReviewReport> {
  const { top, store, record, paths, run, mask } = await inspect(id, options);
  const { patch } = record;
  if (run.unsaved) {
    const reason = `no patch could be made; see \`sandpact review show ${run.id}\``;
    return { formatVersion: 1, runs: [run], applied: false, reason };
  }
  const { reason, after } = await store.inTurn(async () => {
    const checkout = record.continues === undefined ? undefined : findCheckout(top);
    const earlier = checkout && (await appliedAncestor(top, store, record));
    const failure = earlier
      ? await applyRemainder(checkout, record, earlier.patch)
      : patch && (await applyPatch(top, patch, paths));
    if (!failure) return { after: earlier?.id };
    const isThere = patch && (await isApplied(top, patch));
    return { reason: isThere ? "the working tree already has its changes" : mask(failure) };
  });
  return { formatVersion: 1, runs: [run], applied: reason === undefined, reason, after };
}

export function dropRun(id: string, options: Options): ReviewReport {
  return { formatVersion: 1, runs: [], dropped: storeAround(options).store.drop(id) };
}

/** With its secrets masked, and in batches, since a patch may be large. Only a line feed ends a line. */
export async function* patchLines(id: string, options: Options): AsyncGenerator<string[]> {
  const record = storeAround(options).store.get(id);
  if (!record.patch) return;
  const secrets = await secretsOf(record);
  let unended = "";
  for await (const chunk of secrets.masking(createReadStream(record.patch, "utf8"))) {
    const [first, ...rest]: string[] = chunk.split("\n");
    const lines = [unended + first, ...rest];
    unended = lines.pop() ?? "";
    yield lines;
  }
  if (unended) yield [unended];
}
