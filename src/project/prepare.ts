import { isError, toFinding } from "../finding/finding.js";
import type { Finding, RuntimeName } from "../generated/types.js";
import { templateArchived } from "../lint/refusals.js";
import { gateUnused } from "../lint/rules/gate-unused.js";
import { isIn } from "../lint/rules/index.js";
import type { PlanOptions } from "../options.js";
import type { Template } from "../registry/template.js";
import { type Planned, planOf } from "../runtimes/planned.js";
import { findingsOf, refusal } from "./findings.js";
import { narrowed } from "./narrow.js";
import type { Selected } from "./select.js";
import { runtimeNamed, withRuntime } from "./with-runtime.js";

/** With only these errors a plan is still shown, since it is what a reviewer needs to judge them. */
const isReviewable = (finding: Finding) => isIn(finding, "gate", "policy", "gap");

export interface Prepared extends Selected, Planned {
  readonly runtime: RuntimeName;
  /** What differs from the template as it is written. */
  readonly notes: readonly string[];
  readonly findings: readonly Finding[];
}

/** Judges and plans a template as the caller wants it. It creates nothing. */
export async function prepare(selected: Selected, options: PlanOptions): Promise<Prepared> {
  const { project } = selected;
  const { id } = selected.template.folder;
  const refuseIfFaulty = (findings: Finding[]) => {
    if (findings.some((finding) => isError(finding) && !isReviewable(finding)))
      throw refusal(id, findings);
    return findings;
  };

  let findings = refuseIfFaulty(await findingsOf(selected));
  const within = narrowed(selected.template, options.set);
  const { template, notes } =
    options.runtime === undefined
      ? { template: within, notes: [] }
      : withRuntime(within, runtimeNamed(options.runtime));
  if (template !== selected.template) {
    // The caller's version leaves approvals unused by design.
    findings = refuseIfFaulty(await findingsOf({ project, template })).filter(
      ({ rule }) => rule !== gateUnused.id,
    );
  }
  const runtime = template.fields.get("runtime").value;
  const planned = planOf(template);
  if (!planned || !runtime) throw refusal(id, findings);
  return {
    project,
    template,
    runtime,
    notes,
    findings: [...findings, ...ifArchived(template)],
    ...planned,
  };
}

/** An archived template needs no gate, so it must never be created. */
function ifArchived({ folder, fields }: Template): Finding[] {
  if (!folder.archived) return [];
  return [
    toFinding(
      { at: fields.get("status").place, message: `${folder.id} is archived` },
      templateArchived,
    ),
  ];
}
