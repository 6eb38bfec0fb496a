import { formatGrants } from "../envelope/grant.js";
import { SandpactError } from "../finding/error.js";
import { isError } from "../finding/finding.js";
import type { PlanReport } from "../generated/types.js";
import type { PlanOptions } from "../options.js";
import { listProbes, listSetupProbes } from "../probe/list.js";
import { type Prepared, prepare } from "../project/prepare.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import { grantsOf } from "../registry/listed-grants.js";
import type { Template } from "../registry/template.js";
import { costOf } from "../runtimes/cost.js";
import { e2bCall, type SdkCall } from "../runtimes/e2b/call.js";
import { RUNTIMES } from "../runtimes/index.js";
import { whyUngated } from "../sandbox/admit.js";

export async function plan(reference: string, options: PlanOptions): Promise<PlanReport> {
  return planReport(await prepare(selectTemplate(locatorFor(options), reference), options));
}

export interface CodePlan extends PlanReport {
  readonly call: SdkCall;
}

/** The plan, with what application code must do to create its sandbox. */
export async function planForCode(reference: string, options: PlanOptions): Promise<CodePlan> {
  const selected = selectTemplate(locatorFor(options), reference);
  const prepared = await prepare(selected, options);
  const { spec, runtime, template } = prepared;
  if (runtime !== "e2b") {
    throw new SandpactError(
      "usage",
      `plan writes code only for e2b, and ${spec.id} is planned on ${runtime}; use \`open\` from the library, or --format json for the options`,
    );
  }
  const masked = maskedVariables(template);
  const ungated = whyUngated(prepared, selected);
  // Code is for real work. Only a built-in, which is an example, is written without a gate for it.
  if (ungated && !template.folder.builtIn)
    throw new SandpactError("usage", `${ungated}; write a template for e2b, and gate that`);
  return {
    ...planReport(prepared),
    notes: [
      ...(ungated ? [`\`sandpact run\` would refuse this: ${ungated}.`] : []),
      ...prepared.notes,
      ...masked.map((name) => `${name} looks like a secret, so it is read from the environment.`),
    ],
    call: e2bCall(prepared, masked),
  };
}

/** Even a waived value is masked in a report, so the options are then not quite what is sent. */
function maskedVariables({ fields }: Template): string[] {
  return fields
    .get("env")
    .entries()
    .filter(([, variable]) => variable.value !== variable.unmaskedValue)
    .map(([name]) => name);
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
    probes: [
      ...listProbes({ ...spec, ...plan.probed }, RUNTIMES[runtime].isRelayed),
      ...listSetupProbes(prepared),
    ],
    notes: [
      ...notes,
      ...maskedVariables(template).map(
        (name) => `The value of ${name} is masked here; the sandbox gets it as it is written.`,
      ),
    ],
    approved: !findings.some(isError),
    findings: [...findings],
  };
}
