import { AddressSet, type Interval, intervalOf, PUBLIC_ADDRESSES, supernets } from "./address.js";
import { type Grant, grantKey } from "./grant.js";
import { enclosingPaths } from "./host-path.js";
import { ALL_BELOW, depthOf, targetOf, widerPaths } from "./request.js";
import { type Host, type Port, perPort, type Target } from "./target.js";

const NO_ADDRESSES = new AddressSet([]);

/** How wide its widest grants are. Nothing wider need be looked up. */
interface Reach {
  highestClimb: number;
  deepestPath: number;
  /** Whether any host is more than one name. */
  hasWideHosts: boolean;
}

/**
 * The union of some grants, indexed so that a question costs the same however many it holds.
 * A single grant has few broader ones, so those are listed and looked up, not searched for.
 */
export class Bound {
  readonly #grants = new Map<string, Grant>();
  readonly #addressesByPort = new Map<Port, AddressSet>();
  readonly #reach: Reach = { highestClimb: 0, deepestPath: 0, hasWideHosts: false };
  #duringSetup?: Bound;

  constructor(grants: readonly Grant[]) {
    const intervalsByPort = new Map<Port, Interval[]>();
    for (const grant of grants) {
      const key = grantKey(grant);
      if (!this.#grants.has(key)) this.#grants.set(key, grant);
      this.#stretch(grant);
      if (grant.kind !== "egress" || grant.target.host.kind === "name") continue;
      for (const { host, port } of perPort(grant.target)) {
        if (!intervalsByPort.has(port)) intervalsByPort.set(port, []);
        intervalsByPort.get(port)?.push(...addressesOf(host));
      }
    }
    for (const [port, intervals] of intervalsByPort) {
      this.#addressesByPort.set(port, new AddressSet(intervals));
    }
  }

  covers(grant: Grant): boolean {
    if (this.#grants.size === 0) return false;
    if (this.#grants.has(grantKey(grant))) return true;
    if (grant.kind === "setup") {
      this.#duringSetup ??= new Bound([...this.#grants.values()].map(asEgress));
      return this.#duringSetup.covers(asEgress(grant));
    }
    if (grant.kind !== "egress") return this.covering(grant).length > 0;
    return perPort(grant.target).every((target) => this.#coversTarget(target));
  }

  /** Those of its grants that each cover `grant` on their own. */
  covering(grant: Grant): Grant[] {
    return broaderOrEqual(grant, this.#reach)
      .map((candidate) => this.#grants.get(grantKey(candidate)))
      .filter((found) => found !== undefined);
  }

  #stretch(grant: Grant): void {
    const reach = this.#reach;
    if ("target" in grant && grant.target.host.kind !== "name") reach.hasWideHosts = true;
    if (grant.kind === "mount") reach.highestClimb = Math.max(reach.highestClimb, grant.path.up);
    if (grant.kind === "request" && grant.path.endsWith(ALL_BELOW))
      reach.deepestPath = Math.max(reach.deepestPath, depthOf(grant.path));
  }

  #coversTarget(target: Target): boolean {
    if (target.host.kind !== "range") return this.covering({ kind: "egress", target }).length > 0;
    const onPort = (port: Port) => this.#addressesByPort.get(port) ?? NO_ADDRESSES;
    return onPort(target.port).covers(intervalOf(target.host.range), onPort("any"));
  }
}

const asEgress = (grant: Grant): Grant =>
  grant.kind === "setup" ? { kind: "egress", target: grant.target } : grant;

function addressesOf(host: Host): readonly Interval[] {
  if (host.kind === "anywhere") return PUBLIC_ADDRESSES.intervals;
  return host.kind === "range" ? [intervalOf(host.range)] : [];
}

function broaderOrEqual(grant: Grant, reach: Reach): Grant[] {
  const { highestClimb, deepestPath, hasWideHosts } = reach;
  switch (grant.kind) {
    case "egress": {
      const ports = broaderPorts(grant.target.port);
      const onEachPort = (host: Host) =>
        ports.map((port): Grant => ({ kind: "egress", target: { host, port } }));
      const { host } = grant.target;
      return hasWideHosts ? broaderHosts(host).flatMap(onEachPort) : onEachPort(host);
    }
    case "setup":
      return broaderOrEqual(asEgress(grant), reach).flatMap((wider) =>
        wider.kind === "egress" ? [{ kind: "setup", target: wider.target }, wider] : [],
      );
    case "request":
      return [
        ...widerPaths(grant.path, deepestPath).map((path) => ({ ...grant, path })),
        ...broaderOrEqual({ kind: "egress", target: targetOf(grant) }, reach),
      ];
    case "broker": {
      const slots = broaderOrEqual({ kind: "secret", name: grant.name }, reach);
      return [grant, { kind: "broker", name: "*" }, ...slots];
    }
    case "mount": {
      const modes = grant.mode === "ro" ? (["ro", "rw"] as const) : (["rw"] as const);
      return enclosingPaths(grant.path, highestClimb).flatMap((path) =>
        modes.map((mode): Grant => ({ kind: "mount", mode, path })),
      );
    }
    case "host":
    case "ingress": {
      const { kind, name, value } = grant;
      return [...(value === undefined ? [] : [grant]), { kind, name }, { kind, name: "*" }];
    }
    case "root":
    case "unresolved":
      return [grant];
    default:
      return [grant, { kind: grant.kind, name: "*" }];
  }
}

function broaderPorts(port: Port): Port[] {
  if (port === "any") return [port];
  return port === 80 || port === 443 ? [port, "web", "any"] : [port, "any"];
}

function broaderHosts(host: Host): Host[] {
  if (host.kind === "anywhere") return [host];
  if (host.kind === "range") {
    const ranges = supernets(host.range).map((range): Host => ({ kind: "range", range }));
    return PUBLIC_ADDRESSES.covers(intervalOf(host.range))
      ? [...ranges, { kind: "anywhere" }]
      : ranges;
  }
  const labels = host.name.split(".");
  const parents = labels
    .slice(1)
    .map((_, index): Host => ({ kind: "subdomains", name: labels.slice(index + 1).join(".") }));
  return [host, ...parents, { kind: "anywhere" }];
}
