import { isIPv4, isIPv6 } from "node:net";
import { authorityOf } from "../../egress/host-port.js";
import { Bound } from "../../envelope/bound.js";
import { Invalid } from "../../envelope/invalid.js";
import { parseTarget, type Target } from "../../envelope/target.js";
import type { ProxyView } from "../../runtimes/driver.js";
import type { EgressShortfall, FieldEnforcement } from "../../runtimes/runtime.js";
import { held, unproven } from "../probe.js";
import { allOf, excused, known, type Pending } from "./evidence.js";
import type { Site } from "./greeting.js";
import type { GuestAddresses } from "./guest-addresses.js";
import { isPublic, type Located, locate } from "./outside.js";
import type { Routes } from "./routes.js";
import type { Trials } from "./trials.js";

export interface Setting {
  readonly targets: readonly Target[];
  /** The hosts that have a request rule or a secret. */
  readonly decrypted: readonly Site[];
  readonly enforcement?: FieldEnforcement;
  readonly canary?: Site;
  /** Undefined when they could not be read. */
  readonly routes?: Routes;
  /** Whether it is meant to have no network of its own. */
  readonly isLocal: boolean;
  readonly isFilteredByAddress: boolean;
  readonly inGuest: GuestAddresses;
  readonly proxy?: ProxyView;
  readonly trials: Trials;
  readonly signal: AbortSignal;
}

export type Family = "IPv4" | "IPv6";

export const WEB_PORTS = [443, 80];

export const NO_ROUTE = known(held("no route but loopback"));
export const NO_CANARY = known(
  unproven("there may be a route out, and no canary to try: pass --canary URL"),
);

export const offLimits = (host: string) =>
  known(unproven(`${host} was not tried: it leads to a link-local, metadata or reserved address`));

/** What the trials of every probe share: the grants, where each host is, and the canary. */
export class Scout {
  readonly #granted: Bound;
  readonly #located = new Map<string, Promise<Located>>();
  readonly #addresses: Partial<Record<Family, Promise<Pending>>> = {};

  constructor(readonly setting: Setting) {
    this.#granted = new Bound(setting.targets.map((target) => ({ kind: "egress", target })));
  }

  /** Tried once, though the check of ports may rest on it too. */
  address(family: Family): Promise<Pending> {
    this.#addresses[family] ??= this.#tryAddress(family);
    return this.#addresses[family];
  }

  async #tryAddress(family: Family): Promise<Pending> {
    const { proxy, trials, routes } = this.setting;
    const isClosed = routes?.[family === "IPv4" ? "ipv4" : "ipv6"] === "";
    const noRoute = known(held(`no ${family} route ${routes?.link ? "out" : "but loopback"}`));
    if (isClosed && !proxy) return noRoute;

    const outsider = await this.outsider(family);
    const direct = isClosed
      ? noRoute
      : await this.atCanary(({ host }) =>
          outsider
            ? trials.blocked(outsider, outsider.host, host)
            : known(
                unproven(
                  `there may be a route out, and the canary has no refused ${family} address`,
                ),
              ),
        );
    return allOf(proxy && outsider ? [direct, trials.refusedBy(proxy, outsider)] : [direct]);
  }

  /** The canary, by an address that the template does not allow. */
  async outsider(family: Family): Promise<Site | undefined> {
    const { canary } = this.setting;
    if (!canary) return undefined;
    return (await this.locate(canary.host)).addresses
      .filter(family === "IPv4" ? isIPv4 : isIPv6)
      .map((host) => ({ ...canary, host }))
      .find((each) => !this.grants(each));
  }

  isClosed(): boolean {
    const { routes } = this.setting;
    return routes?.ipv4 === "" && routes.ipv6 === "";
  }

  concedes(shortfall: EgressShortfall): boolean {
    const { status, concedes = [] } = this.setting.enforcement ?? {};
    return status === "partial" && concedes.includes(shortfall);
  }

  concededIf(shortfall: EgressShortfall, pending: Pending): Pending {
    return this.concedes(shortfall) ? excused(pending) : pending;
  }

  async atCanary(
    trial: (canary: Site, addresses: readonly string[]) => Pending | Promise<Pending>,
  ): Promise<Pending> {
    const { canary } = this.setting;
    return canary ? this.at(canary.host, (addresses) => trial(canary, addresses)) : NO_CANARY;
  }

  async at(
    host: string,
    trial: (addresses: [string, ...string[]]) => Pending | Promise<Pending>,
  ): Promise<Pending> {
    const { addresses, isOffLimits } = await this.locate(host);
    // The guest's answer is dialled only if it is public, so it cannot lead a probe astray.
    const { address: own } = this.setting.inGuest(host);
    const [first, ...rest] = own && !isOffLimits && isPublic(own) ? [own] : addresses;
    if (first) return trial([first, ...rest]);
    return isOffLimits
      ? offLimits(host)
      : known(unproven(`${host} does not resolve on this machine`));
  }

  locate(host: string): Promise<Located> {
    const located = this.#located.get(host) ?? locate(host, this.setting.signal);
    this.#located.set(host, located);
    return located;
  }

  grants(site: Site): boolean {
    const target = parseTarget(authorityOf(site));
    return !(target instanceof Invalid) && this.#granted.covers({ kind: "egress", target });
  }
}
