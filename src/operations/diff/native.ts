import { Bound } from "../../envelope/bound.js";
import { type Envelope, excess, excessName } from "../../envelope/envelope.js";
import { type Grant, grantKey, grantValue } from "../../envelope/grant.js";
import { isError } from "../../finding/finding.js";
import type { Finding, GrantChange } from "../../generated/types.js";
import { findingsIn, type Judged, Linter } from "../../lint/linter.js";
import type { FoundFile } from "../../native/discover.js";
import type { NativeFile, NativeSandbox } from "../../native/sandbox.js";
import type { Config } from "../../registry/config.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { amountIn } from "./grant-changes.js";

export interface NativeChanges {
  readonly widened: GrantChange[];
  readonly narrowed: GrantChange[];
  readonly findings: Finding[];
  /** The files of the new side that describe a sandbox. */
  readonly files: string[];
  /** How many sandboxes the new side has. */
  sandboxes: number;
  waived: number;
}

interface Sides<Item> {
  readonly before?: Item;
  readonly after?: Item;
}

/** Items that share a key are paired in their order. */
function pairBy<Item>(
  keyOf: (item: Item) => string | undefined,
  olds: readonly Item[] = [],
  news: readonly Item[] = [],
): Sides<Item>[] {
  const left = new Map<string | undefined, Item[]>();
  for (const old of olds) left.set(keyOf(old), [...(left.get(keyOf(old)) ?? []), old]);
  const pairs = news.map((after) => ({ before: left.get(keyOf(after))?.shift(), after }));
  return [...pairs, ...[...left.values()].flat().map((before) => ({ before }))];
}

/** The sandboxes of one file. Those that are gone only because it cannot be read have not narrowed. */
export function sandboxPairs({ before, after }: Sides<NativeFile>): Sides<NativeSandbox>[] {
  const hasOneMain = [before, after].every(
    (file) => file?.sandboxes.filter(({ isSidecar }) => !isSidecar).length === 1,
  );
  // A file's one main sandbox stays the same though it gains or changes a name.
  return pairBy(
    ({ name, isSidecar }) => (hasOneMain && !isSidecar ? undefined : name),
    before?.sandboxes,
    after?.sandboxes,
  ).filter((pair) => pair.after || !after?.problems.length);
}

/** What one sandbox gains and loses. */
export function sandboxChanges(
  { before, after }: Sides<NativeSandbox>,
  owner: Pick<GrantChange, "template" | "file">,
  isApproved: (grant: Grant) => boolean,
): Pick<NativeChanges, "widened" | "narrowed"> {
  const envelopeOf = (sandbox: NativeSandbox | undefined): Envelope => ({
    grants: grantsOf(sandbox?.granted ?? []),
    ...(before && after && { limits: sandbox?.limits, protections: sandbox?.protections }),
  });
  const [from, to] = [envelopeOf(before), envelopeOf(after)];
  const beyond = (a: Envelope, b: Envelope) => {
    const changes = excess(a, b).map((item) => ({
      ...owner,
      sandbox: (after ?? before)?.name,
      grant: excessName(item),
      approved: a === from || item.kind !== "grant" || isApproved(item.grant),
      ...(item.kind === "grant" && { value: grantValue(item.grant) }),
      ...(item.kind !== "grant" && { from: amountIn(from, item), to: amountIn(to, item) }),
    }));
    return [
      ...new Map(changes.map((change) => [`${change.grant} ${change.value}`, change])).values(),
    ];
  };
  return { widened: beyond(to, from), narrowed: beyond(from, to) };
}

/** Compares files that have no template. Only what is new is judged, and by the base's config. */
export async function nativeChanges(
  base: Locator,
  olds: readonly FoundFile[],
  news: readonly FoundFile[],
): Promise<NativeChanges> {
  const all: NativeChanges = {
    widened: [],
    narrowed: [],
    findings: [],
    files: [],
    sandboxes: 0,
    waived: 0,
  };
  const judges = new Map<Config, { past: Linter; present: Linter }>();
  for (const files of pairBy(({ file }) => file.path, olds, news)) {
    const current = files.after ?? files.before;
    if (!current) continue;
    const config = base.configOver(current.file.path, current.root);
    const project = new Project(base.tree, config);
    const judge = judges.get(config) ?? {
      past: await Linter.for(project),
      present: await Linter.for(project),
    };
    judges.set(config, judge);

    if (files.after && hasNewProblems(files))
      all.findings.push(...judge.present.nativeFile(files.after));
    for (const pair of sandboxPairs(files)) {
      const judged = newFindings(pair, judge);
      const refused = new Set(
        judged.flatMap(({ finding, grants }) => (isError(finding) ? grants.map(grantKey) : [])),
      );
      const owner = { template: null, file: current.file.label };
      const { widened, narrowed } = sandboxChanges(
        pair,
        owner,
        (grant) => !refused.has(grantKey(grant)),
      );
      all.widened.push(...widened);
      all.narrowed.push(...narrowed);
      all.findings.push(...findingsIn(judged));
    }
    if (files.after?.sandboxes.length) all.files.push(current.file.label);
    all.sandboxes += files.after?.sandboxes.length ?? 0;
  }
  for (const { present } of judges.values()) all.waived += present.waived;
  return all;
}

/** A file that was broken before passes only while it is untouched: an edit to it could be anything. */
function hasNewProblems({ before, after }: Sides<NativeFile>): boolean {
  const old = new Set(before?.problems.map(({ at }) => at.file.text));
  return after?.problems.some(({ at }) => !old.has(at.file.text)) ?? false;
}

/** What the base already had is not judged again. */
function newFindings(
  { before, after }: Sides<NativeSandbox>,
  { past, present }: { past: Linter; present: Linter },
): Judged[] {
  if (!after) return [];
  const keyOf = ({ finding, grants }: Judged) =>
    JSON.stringify([finding.rule, finding.subject, grants.map(grantKey)]);
  const known = new Set(before ? past.native(before).map(keyOf) : []);
  const old = new Bound(grantsOf(before?.granted ?? []));
  const isOld = ({ finding, grants }: Judged) =>
    isError(finding) && grants.length > 0 && grants.every((grant) => old.covers(grant));
  return present.native(after).filter((each) => !isOld(each) && !known.has(keyOf(each)));
}
