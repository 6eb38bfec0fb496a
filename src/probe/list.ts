import { publishedPorts } from "../egress/variables.js";
import type { Check } from "../generated/types.js";
import type { Spec } from "../runtimes/spec.js";
import { listBrokeringProbe } from "./brokering.js";
import { listEgressProbes } from "./egress/list.js";
import { listIngressProbe } from "./ingress.js";
import { probesOf } from "./probes/index.js";
import { listRequestsProbe } from "./requests/index.js";

/** What a boot of this spec checks. */
export function listProbes(spec: Spec, isRelayed = false): Pick<Check, "check" | "declared">[] {
  const probes = probesOf(spec).map(({ check, declared }) => ({ check, declared }));
  return [
    ...probes,
    ...listBrokeringProbe(spec),
    ...listEgressProbes(spec),
    ...listRequestsProbe(spec),
    ...(isRelayed ? listIngressProbe(publishedPorts(spec)) : []),
  ];
}
