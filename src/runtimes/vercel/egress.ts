import { formatHost, type Target } from "../../envelope/target.js";
import { enforced, type FieldEnforcement, partial } from "../runtime.js";
import {
  apexOf,
  canBeListed,
  coverageOf,
  firstObstacle,
  hostLists,
  openGap,
} from "../support/cloud/targets.js";

/** Vercel does not say what an empty list means, so none is ever sent. */
export function planEgress(targets: readonly Target[]): {
  policy: "allow-all" | "deny-all" | { allow?: string[]; subnets?: { allow: string[] } };
  enforcement: FieldEnforcement;
} {
  const open = openGap(targets, "Vercel");
  if (open) return { policy: "allow-all", enforcement: open };
  const isGranted = coverageOf(targets);
  const { names, ranges } = hostLists(targets.filter(canBeListed));
  const lists = {
    ...(names.length > 0 && { allow: names }),
    ...(ranges.length > 0 && { subnets: { allow: ranges } }),
  };
  return {
    policy: names.length + ranges.length > 0 ? lists : "deny-all",
    enforcement:
      firstObstacle(targets, (target) => obstacleTo(target, isGranted)) ?? kept(names, ranges),
  };
}

function kept(names: readonly string[], ranges: readonly string[]): FieldEnforcement {
  if (names.length + ranges.length === 0) {
    return enforced("all egress is denied outside the VM from the start, DNS included");
  }
  const how =
    names.length > 0
      ? "names are filtered outside the VM by SNI, so they take only TLS and not plain HTTP (that they take it only on port 443 is unverified)"
      : "every other address is denied outside the VM";
  return partial(`${how}; DNS may be open`, ["open-dns", "unseen-ports"]);
}

function obstacleTo(target: Target, isGranted: (target: Target) => boolean): string | undefined {
  const { host, port } = target;
  if (!canBeListed(target)) return "only public IPv4 addresses can be allowed on Vercel";
  if (!isGranted({ host, port: "any" })) {
    if (host.kind === "range")
      return "Vercel cannot filter ports, so an allowed address is open on all of them";
    if (!isGranted({ host, port: 443 }) || ![80, 443, "web"].includes(port))
      return "Vercel cannot filter ports, and knows a name only by the SNI of a TLS connection";
  }
  const apex = apexOf(target);
  return apex && !isGranted({ ...apex, port: 443 })
    ? `on Vercel the wildcard may also match ${formatHost(apex.host)} itself`
    : undefined;
}
