import { hasEgress, needsProxy } from "../../egress/brokered.js";
import { GUEST_PROXY_PORT } from "../../egress/variables.js";
import { formatGrants } from "../../envelope/grant.js";
import { formatHostPath } from "../../envelope/host-path.js";
import { formatTarget } from "../../envelope/target.js";
import {
  type EnforcementTable,
  enforced,
  type FieldEnforcement,
  type Price,
  unsupported,
} from "../runtime.js";
import type { Spec } from "../spec.js";

export const OWN_MACHINE: Price = { hourly: 0, source: "your own machine" };

/** What the launch adds on this machine, once it has resolved the paths and started the proxy. */
export interface LocalOptions {
  readonly mounts: readonly { hostPath: string; containerPath: string; readOnly: boolean }[];
  readonly proxyAllows: readonly string[];
  /** What it allows of other hosts, as grants. */
  readonly proxyAllowsOnly?: readonly string[];
  /** All that it allows while set-up runs. */
  readonly proxyAllowsInSetup?: readonly string[];
}

export function localOptions({ mounts, egress, requests, setup }: Spec): LocalOptions {
  return {
    mounts: mounts.map(({ path, guestPath, mode }) => ({
      hostPath: formatHostPath(path),
      containerPath: guestPath,
      readOnly: mode === "ro",
    })),
    proxyAllows: egress.map(formatTarget),
    ...(requests.length > 0 && {
      proxyAllowsOnly: formatGrants(requests.map((rule) => ({ kind: "request", ...rule }))),
    }),
    ...(setup && { proxyAllowsInSetup: setup.egress.map(formatTarget) }),
  };
}

/** The promises that every runtime on this machine keeps in the same way. */
export function localEnforcement(
  spec: Spec,
): Pick<
  EnforcementTable,
  "egress" | "ingress" | "mounts" | "secrets" | "requests" | "brokering" | "setup"
> {
  return {
    egress: enforced(
      !hasEgress(spec)
        ? `it has no network but its own loopback${needsProxy(spec) ? ", where a proxy refuses every host outside set-up" : ""}`
        : "it has no network, only a relay to a proxy outside it that checks host, port and TLS name; a request inside a tunnel that is not decrypted can still name another site at the same address",
    ),
    requests: enforced(
      `the proxy decrypts these hosts, verifies them, and checks each request${spec.egress.length > 0 ? "; another allowed host at the same address is a way around, which boot looks for" : ""}`,
    ),
    brokering: enforced(
      "the proxy sets the header; the value stays with sandpact, outside the sandbox",
    ),
    setup: enforced(
      spec.setup?.egress.length
        ? "it gets a proxy of its own, for its hosts alone; that is closed, and its processes are ended, before any secret is used"
        : "it reaches no host, and its processes are ended before any secret is used",
    ),
    ingress: ingressKeeping(spec),
    mounts: enforced(
      spec.mounts.length === 0
        ? "none of your files is mounted"
        : "bind mounts, with their links resolved and checked again at launch",
    ),
    secrets: enforced(
      "it starts from an empty environment; declared slots are passed with a command",
    ),
  };
}

function ingressKeeping(spec: Spec): FieldEnforcement {
  const { ingressPorts } = spec;
  if (ingressPorts.length === 0) return enforced("it has no network to be reached on");
  if (needsProxy(spec) && ingressPorts.includes(GUEST_PROXY_PORT)) {
    const name = String(GUEST_PROXY_PORT);
    return unsupported(`port ${name} is the egress proxy's; use another`, {
      kind: "ingress",
      name,
    });
  }
  return enforced("each port is published on this machine's loopback only, at a free port");
}
