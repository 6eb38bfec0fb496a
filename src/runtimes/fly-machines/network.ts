import { type FieldEnforcement, unsupported } from "../runtime.js";
import type { Spec } from "../spec.js";
import { grantOf } from "../support/cloud/targets.js";
import type { Port, Rule } from "./api.js";

/** Fly does not document what an empty list of ports means, so the discard port stands for none. */
const DISCARD: Port = { protocol: "udp", port: 9 };
const DNS: Port = { protocol: "udp", port: 53 };

const tcp = (port: number): Port => ({ protocol: "tcp", port });
const show = (ports: readonly Port[]) =>
  ports.map(({ protocol, port }) => `${port}/${protocol}`).join(", ");

/** A policy knows ports and no hosts, so it narrows both directions and closes neither. */
export function planNetwork(spec: Spec): {
  rules: Rule[];
  egress: FieldEnforcement;
  ingress: FieldEnforcement;
} {
  const outward = egressPorts(spec);
  const inward = spec.ingressPorts.length > 0 ? spec.ingressPorts.map(tcp) : [DISCARD];
  const rules: Rule[] = [{ action: "allow", direction: "ingress", ports: inward }];
  if (outward) rules.push({ action: "allow", direction: "egress", ports: outward });
  const [target] = spec.egress;
  return {
    rules,
    egress: unsupported(
      `Fly filters only by port and cannot deny all: every host, the app's private network included, is open on ${outward ? show(outward) : "every port"}`,
      target && grantOf(target),
    ),
    ingress: unsupported(
      `no service is published, but the app's private network can reach ${show(inward)}, and Fly's proxy is not filtered`,
    ),
  };
}

/** Undefined for every port. */
function egressPorts({ egress }: Spec): Port[] | undefined {
  if (egress.length === 0) return [DISCARD];
  const ports = new Set<number>();
  for (const { port } of egress) {
    if (port === "any") return undefined;
    for (const each of port === "web" ? [80, 443] : [port]) ports.add(each);
  }
  const needsDns = egress.some(({ host }) => host.kind !== "range");
  return [...[...ports].sort((a, b) => a - b).map(tcp), ...(needsDns ? [DNS] : [])];
}
