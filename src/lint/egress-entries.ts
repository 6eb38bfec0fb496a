import { type Interval, intervalOf } from "../envelope/address.js";
import type { Grant } from "../envelope/grant.js";
import { Invalid } from "../envelope/invalid.js";
import type { Target } from "../envelope/target.js";
import type { EgressEntry } from "../registry/access.js";
import type { Template } from "../registry/template.js";

export interface AllowedTarget extends EgressEntry<Target> {
  readonly grants: readonly Grant[];
  /** Its addresses, unless it is a name. */
  readonly interval?: Interval;
}

/** The allowlist's readable entries. With egress off there are none: the list as a whole is the fault. */
export function allowedTargets({ envelope, egress }: Template): AllowedTarget[] {
  if (envelope.get("allowNetworkEgress").value === false) return [];
  return egress.flatMap(({ field, target }) => {
    if (target instanceof Invalid) return [];
    const interval = target.host.kind === "range" ? intervalOf(target.host.range) : undefined;
    return { field, target, interval, grants: [{ kind: "egress", target }] };
  });
}
