import {
  type AddressRange,
  formatRange,
  intervalOf,
  PUBLIC_IPV4,
} from "../../../envelope/address.js";
import { Bound } from "../../../envelope/bound.js";
import type { Grant } from "../../../envelope/grant.js";
import { formatHost, formatTarget, type Target } from "../../../envelope/target.js";
import { type FieldEnforcement, unsupported } from "../../runtime.js";

export const grantOf = (target: Target): Grant => ({ kind: "egress", target });

/** Whether it is a name, or lies within public IPv4, which is all that some providers' lists take. */
export function canBeListed({ host }: Target): boolean {
  return host.kind !== "range" || PUBLIC_IPV4.covers(intervalOf(host.range));
}

/** Tells whether these targets, together, cover another. */
export function coverageOf(targets: readonly Target[]): (target: Target) => boolean {
  const granted = new Bound(targets.map(grantOf));
  return (target) => granted.covers(grantOf(target));
}

/** For `*.name`, the name itself, which a provider's wildcard may match though ours does not. */
export function apexOf({ host, port }: Target): Target | undefined {
  return host.kind === "subdomains" ? { host: { kind: "name", name: host.name }, port } : undefined;
}

/** The hosts, each once, for a provider that takes names and CIDR ranges apart, and no ports. */
export function hostLists(targets: readonly Target[]): { names: string[]; ranges: string[] } {
  const [names, ranges] = [new Set<string>(), new Set<string>()];
  for (const { host } of targets) {
    if (host.kind === "range") ranges.add(cidrOf(host.range));
    else names.add(formatHost(host));
  }
  return { names: [...names], ranges: [...ranges] };
}

/** With its prefix, even for one address. */
export function cidrOf(range: AddressRange): string {
  return formatRange(range).replace(/^[^/]*$/, `$&/${range.bits}`);
}

/** The gap of a provider that can open every host only with no rules at all, if that is asked for. */
export function openGap(
  targets: readonly Target[],
  provider: string,
): FieldEnforcement | undefined {
  const open = targets.find(({ host }) => host.kind === "anywhere");
  const reason = `open on every port, and ${provider} does not document that private addresses stay closed`;
  return open && unsupported(reason, grantOf(open));
}

/** The gap at the first target that a provider cannot keep to, if there is one. */
export function firstObstacle(
  targets: readonly Target[],
  obstacleTo: (target: Target) => string | undefined,
): FieldEnforcement | undefined {
  for (const target of targets) {
    const obstacle = obstacleTo(target);
    if (obstacle) return unsupported(`${formatTarget(target)}: ${obstacle}`, grantOf(target));
  }
  return undefined;
}
