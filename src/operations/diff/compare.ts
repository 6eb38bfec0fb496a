import { isError } from "../../finding/finding.js";
import type { DiffReport, Finding, GrantChange, OtherChange } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import type { Project } from "../../registry/project.js";
import { collated, summarize } from "../findings.js";
import { grantChanges } from "./grant-changes.js";
import type { NativeChanges } from "./native.js";
import { templateChanges } from "./other-changes.js";
import type { Pair } from "./pairs.js";
import { ownedFileChanges } from "./template-file.js";

export interface Comparison {
  readonly base: Project;
  /** The new files under the base's config, so that a change cannot loosen what it is judged by. */
  readonly head: Project;
  readonly pairs: readonly Pair[];
  /** Two unrelated templates share no gates and no versions. */
  readonly unrelated?: boolean;
}

export async function compare(
  comparisons: readonly Comparison[],
  base: string,
  settings: OtherChange[],
  native?: NativeChanges,
): Promise<DiffReport> {
  const widened: GrantChange[][] = [];
  const narrowed: GrantChange[][] = [];
  const changed = [settings];
  const found: Finding[][] = [];
  const files: string[] = [];
  let waived = 0;

  for (const comparison of comparisons) {
    const linter = await Linter.for(comparison.head);
    found.push(comparison.head.registries.flatMap((registry) => linter.registry(registry)));
    for (const pair of comparison.pairs) {
      const grants = [grantChanges(pair, linter.today), ...ownedFileChanges(pair, linter.today)];
      const others = templateChanges(pair);
      widened.push(grants.flatMap((each) => each.widened));
      narrowed.push(grants.flatMap((each) => each.narrowed));
      changed.push(others);
      // Warnings about a template that the change leaves alone would only bury the rest.
      const isTouched =
        others.length > 0 || grants.some((each) => each.widened.length + each.narrowed.length > 0);
      found.push(
        judge(pair, comparison, linter).filter((finding) => isTouched || isError(finding)),
      );
      if (pair.after) files.push(pair.after.file.label);
    }
    waived += linter.waived;
  }

  if (native) {
    widened.push(native.widened);
    narrowed.push(native.narrowed);
    found.push(native.findings);
    waived += native.waived;
  }

  const findings = collated(found.flat());
  const lists = { widened: widened.flat(), narrowed: narrowed.flat(), changed: changed.flat() };
  return {
    formatVersion: 1,
    base,
    ...lists,
    nativeSandboxes: native?.sandboxes ?? 0,
    files: [...files, ...(native?.files ?? [])],
    findings,
    summary: summarize(findings, files.length, waived),
  };
}

function judge(
  { before, after }: Pair,
  { base, head, unrelated }: Comparison,
  linter: Linter,
): Finding[] {
  if (!after) return [];
  const findings = linter.template(after);
  if (!before || unrelated) return findings;
  const change = {
    before: { template: before, project: base },
    after: { template: after, project: head },
  };
  return [...findings, ...linter.change(change)];
}
