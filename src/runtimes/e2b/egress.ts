import type { SandboxOpts } from "e2b";
import { Bound } from "../../envelope/bound.js";
import type { Grant } from "../../envelope/grant.js";
import {
  ANYWHERE,
  formatHost,
  formatTarget,
  type Port,
  type Target,
} from "../../envelope/target.js";
import { enforced, type FieldEnforcement, partial, unsupported } from "../runtime.js";
import { canBeListed } from "../support/cloud/targets.js";
import { NEWEST_SDK } from "./facts.js";

/** E2B accepts a name in `allowOut` only beside this exact entry in `denyOut`. */
const ALL_TRAFFIC = "0.0.0.0/0";

/** SDK 2.52 does not know `dnsServers`. */
export type Network = NonNullable<SandboxOpts["network"]> & { dnsServers?: string[] };

export type E2bOptions = SandboxOpts & {
  network: Network;
  /** No option of a create: `updateNetwork` takes it, for as long as set-up runs. */
  setupNetwork?: Network & { allowInternetAccess: boolean };
};

export interface EgressPlan {
  readonly allowInternetAccess: boolean;
  readonly lists: Pick<Network, "allowOut" | "denyOut" | "dnsServers">;
  readonly enforcement: FieldEnforcement;
}

const grantOf = (target: Target): Grant => ({ kind: "egress", target });

export function planEgress(targets: readonly Target[]): EgressPlan {
  const granted = new Bound(targets.map(grantOf));
  if (granted.covers(grantOf(ANYWHERE))) {
    const enforcement = enforced(
      "open to the internet; E2B always denies private and link-local addresses",
    );
    return { allowInternetAccess: true, lists: {}, enforcement };
  }
  // E2B takes any other entry without complaint, and it would match nothing or too much.
  const allowOut = [...new Set(targets.filter(canBeListed).map(({ host }) => formatHost(host)))];
  const isOn = allowOut.length > 0;
  return {
    allowInternetAccess: isOn,
    lists: {
      ...(isOn && { allowOut }),
      denyOut: [ALL_TRAFFIC],
      ...(closesDns(targets) && { dnsServers: [] }),
    },
    enforcement: enforcementOf(targets, granted),
  };
}

/** Exact names can go in /etc/hosts. With no name at all, E2B opens no resolver. */
function closesDns(targets: readonly Target[]): boolean {
  const names = targets.filter(({ host }) => host.kind !== "range");
  return names.length > 0 && names.every(({ host }) => host.kind === "name");
}

function enforcementOf(targets: readonly Target[], granted: Bound): FieldEnforcement {
  const grantsPort = ({ host }: Target, port: Port) => granted.covers(grantOf({ host, port }));
  for (const target of targets) {
    const obstacle = obstacleTo(target, grantsPort(target, "any"));
    if (obstacle) return unsupported(`${formatTarget(target)}: ${obstacle}`, grantOf(target));
  }
  const names = targets.filter(({ host }) => host.kind !== "range");
  if (names.length === 0) {
    return enforced(
      `${targets.length > 0 ? "every other address" : "all egress"} is denied outside the VM, DNS included`,
    );
  }
  const shortfalls = [
    closesDns(targets)
      ? `DNS is open, as is 8.8.8.8 on every port, unless the SDK is ${NEWEST_SDK} or later and the server knows dnsServers; a boot reports which`
      : "DNS is open, as is 8.8.8.8 on every port, since a wildcard needs a resolver",
  ];
  const opensBothPorts = names.some((target) => !grantsPort(target, "web"));
  if (opensBothPorts) shortfalls.push("ports 80 and 443 always open together");
  if (names.some(({ port }) => port === "any"))
    shortfalls.push("a name is reachable on no other port");
  return partial(
    `names are filtered outside the VM by Host header and SNI; ${shortfalls.join("; ")}`,
    opensBothPorts ? ["open-dns", "80-beside-443"] : ["open-dns"],
  );
}

function obstacleTo(target: Target, hasEveryPort: boolean): string | undefined {
  const { host, port } = target;
  if (!canBeListed(target)) return "E2B can allow only public IPv4 addresses";
  if (hasEveryPort) return undefined;
  if (host.kind === "range")
    return "E2B cannot filter ports, so an allowed address is open on all of them";
  const isWeb = port === "web" || port === 80 || port === 443;
  return isWeb ? undefined : "E2B cannot filter ports, so a name opens 80 and 443 and no other";
}
