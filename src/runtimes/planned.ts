import type { Envelope, Limits } from "../envelope/envelope.js";
import { PLAN_FIELDS } from "../envelope/grant.js";
import type { PlanField } from "../generated/types.js";
import { ownFileOf } from "../native/template-devcontainer.js";
import { grantsOf } from "../registry/listed-grants.js";
import type { Template } from "../registry/template.js";
import { RUNTIMES } from "./index.js";
import { checkOptions } from "./options.js";
import type { Keeping, Plan, Runtime } from "./runtime.js";
import { type Spec, specOf } from "./spec.js";

export interface Promised extends Keeping {
  readonly field: PlanField;
  /** Whether the field is in the template's `acceptedGaps`. */
  readonly accepted: boolean;
}

export interface Planned {
  readonly spec: Spec;
  readonly plan: Plan;
  /** The rows of the enforcement table that apply to this template. */
  readonly promises: readonly Promised[];
}

export function runtimeOf({ fields }: Template): Runtime | undefined {
  const name = fields.get("runtime").value;
  return name && RUNTIMES[name];
}

export function envelopeOf(template: Template): Envelope {
  const compute = template.fields.get("compute");
  return {
    grants: grantsOf(template.granted),
    limits: compute.value,
    isolation: runtimeOf(template)?.isolation,
  };
}

/** The sizes and lifetime that the sandbox really gets. One that the runtime cannot keep is no limit. */
export function limitsOf({ spec, plan }: Planned): Limits {
  const { cpu, memoryMb, timeoutSeconds, diskMb, maxProcesses } = {
    ...spec.compute,
    ...plan.granted,
  };
  const ifKept = (field: PlanField, limit?: number) =>
    plan.enforcement[field].status === "unsupported" ? undefined : limit;
  return {
    cpu: ifKept("cpu", cpu),
    memoryMb: ifKept("memory", memoryMb),
    timeoutSeconds: ifKept("timeout", timeoutSeconds),
    diskMb: ifKept("disk", diskMb),
    maxProcesses: ifKept("processes", maxProcesses),
  };
}

/** Undefined when the template cannot be read in full. */
export function planOf(template: Template): Planned | undefined {
  const runtime = runtimeOf(template);
  const declared = specOf(template);
  if (!runtime || !declared) return undefined;
  const spec = {
    ...declared,
    options: checkOptions(template, runtime)?.fields.value,
    ...(runtime.needsDevcontainerFile && { ownFile: ownFileOf(template) }),
  };
  const plan = runtime.plan(spec);
  const gaps = template.envelope.get("acceptedGaps").value ?? [];
  const isUnset = (field: PlanField) =>
    (field === "disk" && !spec.compute.diskMb) ||
    (field === "processes" && !spec.compute.maxProcesses);
  const promises = PLAN_FIELDS.filter((field) => !isUnset(field)).map((field) => ({
    field,
    ...plan.enforcement[field],
    accepted: gaps.some((gap) => gap.field === field),
  }));
  return { spec, plan, promises };
}
