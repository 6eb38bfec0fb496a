import { hasEgress } from "../egress/brokered.js";
import { Bound } from "../envelope/bound.js";
import { type Envelope, LIMIT_NAMES, type LimitName, type Limits } from "../envelope/envelope.js";
import { formatGrant, type Grant, PLAN_FIELDS } from "../envelope/grant.js";
import { Invalid } from "../envelope/invalid.js";
import { formatSite, targetOf } from "../envelope/request.js";
import type { PlanField } from "../generated/types.js";
import { ownFileOf } from "../native/template-devcontainer.js";
import { contextOf, namedImageOf } from "../registry/image.js";
import { grantsOf } from "../registry/listed-grants.js";
import type { Template } from "../registry/template.js";
import { RUNTIMES } from "./index.js";
import { checkOptions } from "./options.js";
import {
  enforced,
  type FieldEnforcement,
  type FixedSize,
  type Plan,
  partial,
  type Runtime,
  unsupported,
} from "./runtime.js";
import { COMMON_KINDS, FIELD_OF_KIND, type Spec, specOf } from "./spec.js";
import { ENDED_FROM_INSIDE } from "./support/cloud/setup.js";

export interface Promised extends FieldEnforcement {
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

export function fixedSizeOf(template: Template): FixedSize | undefined {
  const image = template.fields.get("baseImage");
  if (image.isUnreadable || !image.get("dockerfile").isAbsent) return undefined;
  return runtimeOf(template)?.fixedSize?.(namedImageOf(template));
}

export function envelopeOf(template: Template): Envelope {
  const compute = template.fields.get("compute");
  return {
    grants: grantsOf(template.granted),
    limits: compute.value,
    isolation: runtimeOf(template)?.isolation,
  };
}

const LIMIT_FIELDS = {
  cpu: "cpu",
  memoryMb: "memory",
  timeoutSeconds: "timeout",
  diskMb: "disk",
  maxProcesses: "processes",
} as const satisfies Record<LimitName, PlanField>;

export function enforcementOf({ plan }: Planned, name: LimitName): FieldEnforcement {
  return plan.enforcement[LIMIT_FIELDS[name]];
}

/** The sizes and lifetime that the sandbox really gets. One that the runtime does not keep is no limit. */
export function limitsOf(planned: Planned): Limits {
  const limits = { ...planned.spec.compute, ...planned.plan.limits };
  const kept = LIMIT_NAMES.filter((name) => {
    const { status, isUnbounded } = enforcementOf(planned, name);
    return status !== "unsupported" && !isUnbounded;
  });
  return Object.fromEntries(kept.map((name) => [name, limits[name]]));
}

const FROM_IMAGE = enforced(
  "nothing of this machine is mounted: the image must have each tool, which a boot checks",
);

const NO_BUILD = unsupported(
  "sandpact builds a Dockerfile only for docker, podman and e2b; choose one of those, or build the image yourself and name it in baseImage.source",
);

/** Undefined when the template cannot be read in full. */
export function planOf(template: Template): Planned | undefined {
  const runtime = runtimeOf(template);
  const declared = specOf(template);
  const build = contextOf(template);
  if (!runtime || !declared || build instanceof Invalid) return undefined;
  const source = build && runtime.builtImage?.(build, declared.compute);
  let spec: Spec = {
    ...declared,
    ...(source && { image: { source }, build }),
    options: checkOptions(template, runtime)?.fields.value,
    ...(runtime.needsDevcontainerFile && { ownFile: ownFileOf(template) }),
  };
  const gaps = template.envelope.get("acceptedGaps").value ?? [];
  // Without a broker there is only a readable secret, which no gap may stand for.
  const isAccepted = (field: PlanField) =>
    field !== "brokering" && gaps.some((gap) => gap.field === field);
  const planFor = (asked: Spec) =>
    accountingFor(grantsOf(template.requested), runtime, withSetupRow(runtime, asked));
  let plan = planFor(spec);
  const givenUp: Partial<Record<PlanField, FieldEnforcement>> = {};
  for (const [field, widen] of WIDENINGS) {
    const row = plan.enforcement[field];
    if (row?.status !== "unsupported" || !isAccepted(field)) continue;
    givenUp[field] = row;
    spec = widen(spec);
    const wider = planFor(givenUp.setup ? { ...spec, setup: undefined } : spec);
    plan = { ...wider, enforcement: { ...wider.enforcement, ...givenUp } };
  }
  if (build && !source) plan = { ...plan, enforcement: { ...plan.enforcement, image: NO_BUILD } };
  const isUsed: Partial<Record<PlanField, unknown>> = {
    disk: spec.compute.diskMb,
    processes: spec.compute.maxProcesses,
    requests: declared.requests.length,
    brokering: declared.brokered.length,
    setup: declared.setup,
    tools: declared.hostTools,
  };
  const enforcement = { tools: FROM_IMAGE, ...plan.enforcement };
  const promises = PLAN_FIELDS.filter((field) => !(field in isUsed) || isUsed[field]).map(
    (field) => ({
      field,
      ...(enforcement[field] ?? unsupported("its plan says nothing of that")),
      accepted: isAccepted(field),
    }),
  );
  return { spec, plan, promises };
}

/** A runtime whose plan has no row for set-up keeps the network that a sandbox was created with. */
function withSetupRow(runtime: Runtime, spec: Spec): Plan {
  const plan = runtime.plan(spec);
  if (!spec.setup || plan.enforcement.setup) return plan;
  return { ...plan, enforcement: { ...plan.enforcement, setup: unswitched(runtime, spec) } };
}

function unswitched({ takesWork }: Runtime, spec: Spec): FieldEnforcement {
  const [target] = spec.setup?.egress ?? [];
  const cause: Grant | undefined = target && { kind: "setup", target };
  if (!takesWork) return unsupported("it can boot but not run real work, and so no set-up", cause);
  const fixed = "sandpact cannot change this sandbox's network once it runs";
  if (cause) return unsupported(`${fixed}, so set-up's hosts would stay open`, cause);
  if (hasEgress(spec) || spec.ingressPorts.length > 0)
    return unsupported(`${fixed}, so set-up would have the envelope's`);
  return partial(`neither set-up nor the work reaches a host; ${ENDED_FROM_INSIDE}`);
}

/** What the accepted gap `requests` grants. */
function withWholeHosts(spec: Spec): Spec {
  const sites = new Map(spec.requests.map((rule) => [formatSite(rule), targetOf(rule)]));
  return { ...spec, egress: [...spec.egress, ...sites.values()], requests: [] };
}

/** What the accepted gap `setup` grants. Set-up then has the envelope's network, and so has no other. */
function withSetupHosts({ setup, ...spec }: Spec): Spec {
  if (!setup) return spec;
  const granted = new Bound(spec.egress.map((target) => ({ kind: "egress", target })));
  const more = setup.egress.filter((target) => !granted.covers({ kind: "egress", target }));
  return { ...spec, egress: [...spec.egress, ...more], setup: { ...setup, egress: [] } };
}

const WIDENINGS = [
  ["setup", withSetupHosts],
  ["requests", withWholeHosts],
] as const;

/** A plan would pass over a kind of grant that it has never heard of, and seem to keep every promise. */
function accountingFor(grants: readonly Grant[], runtime: Runtime, plan: Plan): Plan {
  const { handles = [], lacksProxy } = runtime;
  const enforcement = { ...plan.enforcement };
  for (const grant of grants) {
    if (COMMON_KINDS.includes(grant.kind) || handles.includes(grant.kind)) continue;
    const field = FIELD_OF_KIND[grant.kind];
    const row = enforcement[field];
    if (row?.cause?.kind === grant.kind) continue;
    const before = row?.status === "unsupported" ? `${row.reason}; ` : "";
    const known = grant.kind === "request" || grant.kind === "broker" ? lacksProxy : undefined;
    const reason = known ?? `it has no way to give ${formatGrant(grant)}`;
    enforcement[field] = unsupported(before + reason, grant);
  }
  return { ...plan, enforcement };
}
