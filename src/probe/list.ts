import { publishedPorts } from "../egress/variables.js";
import type { Check } from "../generated/types.js";
import type { Planned } from "../runtimes/planned.js";
import type { Spec } from "../runtimes/spec.js";
import { listBrokeringProbe } from "./brokering.js";
import { isOneHost, listEgressProbes } from "./egress/list.js";
import { listIngressProbe } from "./ingress.js";
import { isAcceptedGap } from "./probe.js";
import { probesOf } from "./probes/index.js";
import { listRequestsProbe } from "./requests/index.js";

export type Listed = Pick<Check, "check" | "declared">;
type Subject = Pick<Planned, "spec" | "promises">;

/** What a boot of this spec checks. */
export function listProbes(spec: Spec, isRelayed = false): Listed[] {
  const probes = probesOf(spec).map(({ check, declared }) => ({ check, declared }));
  return [
    ...probes,
    ...listBrokeringProbe(spec),
    ...listEgressProbes(spec),
    ...listRequestsProbe(spec),
    ...(isRelayed ? listIngressProbe(publishedPorts(spec)) : []),
  ];
}

export const SETUP_CHECKS = {
  open: { check: "setup:open", declared: "set-up's hosts answer" },
  only: { check: "setup:only", declared: "no other host in set-up" },
  closed: { check: "setup:closed", declared: "closed after set-up" },
};

/** With the accepted gap, set-up has the envelope's network. */
export const hasOwnPhase = (subject: Subject): boolean =>
  subject.spec.setup !== undefined && !isAcceptedGap(subject, "setup");

/** What a boot checks after all that `listProbes` gives. */
export function listSetupProbes(subject: Subject): Listed[] {
  const { setup } = subject.spec;
  const { open, only, closed } = SETUP_CHECKS;
  if (!setup || !hasOwnPhase(subject)) return [];
  return setup.egress.some(isOneHost) ? [open, only, closed] : [only, closed];
}
