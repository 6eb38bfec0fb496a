import { formatGrants } from "../envelope/grant.js";
import { isError, toFinding } from "../finding/finding.js";
import type { Finding, PlanReport, RuntimeName } from "../generated/types.js";
import { templateArchived } from "../lint/refusals.js";
import { gateUnused } from "../lint/rules/gate-unused.js";
import { isIn } from "../lint/rules/index.js";
import type { PlanOptions } from "../options.js";
import { listProbes } from "../probe/list.js";
import { grantsOf } from "../registry/listed-grants.js";
import type { Template } from "../registry/template.js";
import { costOf } from "../runtimes/cost.js";
import { RUNTIMES } from "../runtimes/index.js";
import { type Planned, planOf } from "../runtimes/planned.js";
import { elsewhere, runtimeNamed } from "./elsewhere.js";
import { findingsOf, refusal } from "./findings.js";
import { narrowed } from "./narrow.js";
import { locatorFor, type Selected, selectTemplate } from "./select.js";

/** With only these errors a plan is still shown, since it is what a reviewer needs to judge them. */
const isReviewable = (finding: Finding) => isIn(finding, "gate", "policy", "gap");

export interface Prepared extends Selected, Planned {
  readonly runtime: RuntimeName;
  /** What differs from the template as it is written. */
  readonly notes: readonly string[];
  readonly findings: readonly Finding[];
}

export async function plan(reference: string, options: PlanOptions): Promise<PlanReport> {
  return planReport(await prepare(selectTemplate(locatorFor(options), reference), options));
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
      : elsewhere(within, runtimeNamed(options.runtime));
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

/** Even a waived value is masked in a report, so the options are then not quite what is sent. */
function maskedVariables({ fields }: Template): string[] {
  return fields
    .get("env")
    .entries()
    .filter(([, variable]) => variable.value !== variable.unmaskedValue)
    .map(([name]) => `The value of ${name} is masked here; the sandbox gets it as it is written.`);
}

export function planReport(prepared: Prepared): PlanReport {
  const { template, runtime, spec, plan, promises, findings, notes } = prepared;
  return {
    formatVersion: 1,
    template: spec.id,
    runtime,
    isolation: RUNTIMES[runtime].isolation,
    options: { ...plan.options },
    secretSlots: [...spec.secretSlots],
    grants: formatGrants(grantsOf(template.granted)),
    enforcement: promises.map(({ field, status, reason, accepted }) => ({
      field,
      status,
      reason,
      ...(accepted && status === "unsupported" && { accepted }),
    })),
    cost: costOf(prepared),
    probes: listProbes({ ...spec, ...plan.probed }),
    notes: [...notes, ...maskedVariables(template)],
    approved: !findings.some(isError),
    findings: [...findings],
  };
}
