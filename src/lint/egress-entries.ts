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

/**
 * The readable entries of the command's allowlist, and those of set-up's. With egress off the first
 * has none: the list as a whole is the fault.
 */
export function allowlists({ envelope, egress, setupEgress }: Template): AllowedTarget[][] {
  const isOff = envelope.get("allowNetworkEgress").value === false;
  return [readable("egress", isOff ? [] : egress), readable("setup", setupEgress)];
}

export const allowedTargets = (template: Template) => allowlists(template).flat();

function readable(kind: "egress" | "setup", entries: readonly EgressEntry[]): AllowedTarget[] {
  return entries.flatMap(({ field, target }) => {
    if (target instanceof Invalid) return [];
    const interval = target.host.kind === "range" ? intervalOf(target.host.range) : undefined;
    return { field, target, interval, grants: [{ kind, target }] };
  });
}
