import type { CompareReport, PlanReport, RuntimeName } from "../generated/types.js";
import { templateArchived } from "../lint/refusals.js";
import { gateUnused } from "../lint/rules/gate-unused.js";
import type { PlanOptions } from "../options.js";
import { findingsOf } from "../project/findings.js";
import { prepare } from "../project/prepare.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import { withRuntime } from "../project/with-runtime.js";
import { RUNTIMES } from "../runtimes/index.js";
import { planOf } from "../runtimes/planned.js";
import { planReport } from "./plan.js";

/** One envelope's plan on every runtime. What one runtime rejects is a row's finding, and stops no other. */
export async function compare(
  reference: string,
  options: Omit<PlanOptions, "runtime">,
): Promise<CompareReport> {
  const own = await prepare(selectTemplate(locatorFor(options), reference), options);
  const runtimes: PlanReport[] = [];
  for (const runtime of Object.keys(RUNTIMES) as RuntimeName[]) {
    const { template, notes } = withRuntime(own.template, runtime);
    const planned = planOf(template);
    if (!planned) continue;
    const found = await findingsOf({ project: own.project, template });
    const findings = [
      ...found.filter(({ rule }) => rule !== gateUnused.id),
      ...own.findings.filter(({ rule }) => rule === templateArchived.id),
    ];
    runtimes.push(planReport({ ...own, ...planned, template, runtime, notes, findings }));
  }
  return { formatVersion: 1, template: own.spec.id, runtimes };
}
