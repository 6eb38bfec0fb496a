import type { CreateSandbox } from "@daytona/api-client";
import { formatHost, type Target } from "../../envelope/target.js";
import { enforced, type FieldEnforcement, partial, unsupported } from "../runtime.js";
import {
  apexOf,
  coverageOf,
  firstObstacle,
  grantOf,
  hostLists,
  openGap,
} from "../support/cloud/targets.js";
import { MOST_LIST_ENTRIES } from "./facts.js";

const ON_TIER = "this depends on an account of tier 3 or above, and boot tests it";

type Network = Pick<CreateSandbox, "networkBlockAll" | "networkAllowList" | "domainAllowList">;

const isIpv6 = ({ host }: Target) => host.kind === "range" && formatHost(host).includes(":");

/** An empty list means "open" to Daytona, so none is ever sent. Nor is a long one cut. */
export function planEgress(targets: readonly Target[]): {
  network: Network;
  enforcement: FieldEnforcement;
} {
  const open = openGap(targets, "Daytona");
  if (open) return { network: { networkBlockAll: false }, enforcement: open };
  const { names, ranges } = hostLists(targets.filter((target) => !isIpv6(target)));
  const network = {
    networkBlockAll: names.length + ranges.length === 0,
    ...(names.length > 0 && { domainAllowList: names.join(",") }),
    ...(ranges.length > 0 && { networkAllowList: ranges.join(",") }),
  };
  return { network, enforcement: enforcementOf(targets, names.length, ranges.length) };
}

function enforcementOf(
  targets: readonly Target[],
  names: number,
  ranges: number,
): FieldEnforcement {
  const [first] = targets;
  if (!first) return enforced(`Daytona blocks all egress; ${ON_TIER}`);
  const longest = Math.max(names, ranges);
  if (longest > MOST_LIST_ENTRIES) {
    const reason = `Daytona takes at most ${MOST_LIST_ENTRIES} entries in a list, and this has ${longest}`;
    return unsupported(reason, grantOf(first));
  }
  if (names > 0 && ranges > 0) {
    return unsupported("Daytona may not take names and addresses together", grantOf(first));
  }
  const isGranted = coverageOf(targets);
  const gap = firstObstacle(targets, (target) => obstacleTo(target, isGranted));
  if (gap) return gap;
  return names > 0
    ? partial(`Daytona filters by name, and DNS may be open; ${ON_TIER}`, ["open-dns"])
    : enforced(`Daytona blocks every other address; ${ON_TIER}`);
}

function obstacleTo(target: Target, isGranted: (target: Target) => boolean): string | undefined {
  if (isIpv6(target)) return "Daytona can allow only IPv4 addresses";
  if (!isGranted({ ...target, port: "any" })) {
    return `Daytona cannot filter ports, so the host may be open on all of them (${formatHost(target.host)}:* says so)`;
  }
  const apex = apexOf(target);
  return apex && !isGranted({ ...apex, port: "any" })
    ? `on Daytona the wildcard may also match ${formatHost(apex.host)} itself`
    : undefined;
}
