import { isIP, isIPv4, isIPv6 } from "node:net";
import { formatRange } from "../../envelope/address.js";
import { Bound } from "../../envelope/bound.js";
import { Invalid } from "../../envelope/invalid.js";
import { targetOf } from "../../envelope/request.js";
import { formatHost, parseTarget, type Target } from "../../envelope/target.js";
import type { ProxyView } from "../../runtimes/driver.js";
import type { EgressShortfall, FieldEnforcement } from "../../runtimes/runtime.js";
import { broken, held, unproven } from "../probe.js";
import { allOf, anyOf, excused, known, type Pending, sampled } from "./evidence.js";
import { authorityOf, type Site } from "./greeting.js";
import type { GuestAddresses } from "./guest-addresses.js";
import { idlePorts } from "./idle-ports.js";
import { type EgressProbe, isOneHost } from "./list.js";
import { isPublic, type Located, locate, NOBODY, startDecoy } from "./outside.js";
import type { Routes } from "./routes.js";
import type { Trials, Tried } from "./trials.js";
import { judgeUntriedResolver } from "./untried-resolver.js";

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

type Family = "IPv4" | "IPv6";

const WEB_PORTS = [443, 80];
/** The first three that are refused get tried: as a rule HTTP, TLS, and the SSH of a code host. */
const OTHER_PORTS = [8080, 8443, 22, 8000, 8888];
const HOSTS_TRIED_ON_OTHER_PORTS = 3;
/** Many hosts drop what comes to those ports, and every boot would wait for that. */
const OTHER_PORT_SECONDS = 2;

const NO_ROUTE = known(held("no route but loopback"));
const ROUTES_UNKNOWN = known(unproven("the guest's routes could not be read"));
const NO_CANARY = known(
  unproven("there may be a route out, and no canary to try: pass --canary URL"),
);

const NO_SAMPLE = known(unproven("a wildcard has no host to try; list one of its hosts beside it"));
const MADE_UP = "sandpact-probe.";

const offLimits = (host: string) =>
  known(unproven(`${host} was not tried: it leads to a link-local, metadata or reserved address`));

const mayNeedLookup = (observed: string) =>
  unproven(
    `${observed}, which could not look it up first: its resolver is at a link-local address`,
  );

/** A host and ports that the target covers. */
function samplesOf({ host, port }: Target, anyHost: string): Site[] {
  const name =
    host.kind === "range"
      ? formatRange({ ...host.range, prefix: host.range.bits })
      : formatHost(host).replace(/^\*$/, anyHost).replace(/^\*\./, MADE_UP);
  return (typeof port === "number" ? [port] : WEB_PORTS).map((each) => ({
    host: name,
    port: each,
  }));
}

/** Chooses the trials that decide each probe. A way out is the proxy or a route, and both must hold. */
export class EgressProber {
  readonly #granted: Bound;
  readonly #located = new Map<string, Promise<Located>>();
  readonly #addresses: Partial<Record<Family, Promise<Pending>>> = {};
  #decoy?: ReturnType<typeof startDecoy>;

  constructor(private readonly setting: Setting) {
    this.#granted = new Bound(setting.targets.map((target) => ({ kind: "egress", target })));
  }

  async prepare(probe: EgressProbe): Promise<Pending> {
    const [stray4, stray6] = [this.#strayRoute("IPv4"), this.#strayRoute("IPv6")];
    const stray = [...stray4, ...stray6].slice(0, 1);
    switch (probe.kind) {
      case "allow":
        return this.#allowed(probe.target);
      case "closed":
        return this.#closed(probe.targets);
      case "open":
        return allOf([await this.#open(), ...stray]);
      case "name":
        return allOf([await this.#name(), ...stray]);
      case "address":
        return allOf([...(await this.#loopbackRefused()), await this.#address("IPv4"), ...stray4]);
      case "ipv6":
        return allOf([await this.#address("IPv6"), ...stray6]);
      case "port":
        return allOf([await this.#port(), ...stray]);
      case "dns":
        return allOf([this.#concededIf("open-dns", await this.#dns()), ...stray]);
    }
  }

  async close(): Promise<void> {
    (await this.#decoy)?.close();
  }

  async #allowed({ host, port }: Target): Promise<Pending> {
    const own = new Bound([{ kind: "egress", target: { host, port } }]);
    const decrypted = this.setting.decrypted
      .filter((site) => own.covers({ kind: "egress", target: targetOf(site) }))
      .map((site) => this.#reached({ ...site, tls: true }, true));
    // An answer on port 80 must not make up for these.
    if (decrypted.length > 0) return allOf(await Promise.all(decrypted));
    const ports = typeof port === "number" ? [port] : WEB_PORTS;
    const sites = ports.map((each) => ({ host: formatHost(host), port: each }));
    return anyOf(await Promise.all(sites.map((site) => this.#reached(site))));
  }

  async #reached(site: Site, isDecrypted = false): Promise<Pending> {
    const { proxy, trials, inGuest } = this.setting;
    if (proxy) {
      // Behind this machine's own proxy, a name need not resolve here.
      const { addresses, isOffLimits } = await this.#locate(site.host);
      if (isOffLimits) return offLimits(site.host);
      return trials.reachedThrough(proxy, site, { isDecrypted, resolves: addresses.length > 0 });
    }
    const onSilence = inGuest(site.host).isUntried ? mayNeedLookup : broken;
    return this.#at(site.host, ([address]) => trials.reached(site, address, onSilence));
  }

  /** Each was open a moment ago, or will be. What this phase allows too is not tried. */
  async #closed(targets: readonly Target[]): Promise<Pending> {
    const { proxy, trials, canary } = this.setting;
    const anyHost = (!proxy && canary?.host) || NOBODY;
    const sites = targets
      .flatMap((each) => samplesOf(each, anyHost))
      .filter((site) => !this.#grants(site));
    if (sites.length === 0) return known(held("no host is for one phase alone"));
    if (!proxy && this.#isClosed()) return NO_ROUTE;
    const refusals = sites.map(async (site) => {
      const isMadeUp = site.host.startsWith(MADE_UP);
      if (!proxy)
        return isMadeUp ? NO_SAMPLE : this.#at(site.host, ([at]) => trials.blocked(site, at));
      const isTried = isMadeUp || !(await this.#locate(site.host)).isOffLimits;
      return isTried ? trials.refusedBy(proxy, site) : offLimits(site.host);
    });
    return sampled(await Promise.all(refusals));
  }

  async #open(): Promise<Pending> {
    const { canary, isLocal } = this.setting;
    const parts = await this.#loopbackRefused();
    if (isLocal) parts.push(this.#isClosed() ? NO_ROUTE : ROUTES_UNKNOWN);
    if (canary && this.#grants(canary)) parts.push(await this.#reached(canary));
    return parts.length > 0 ? allOf(parts) : known(unproven("no canary that the template allows"));
  }

  async #name(): Promise<Pending> {
    const { canary, proxy, trials, targets } = this.setting;
    const outsider = canary && !isIP(canary.host) && !this.#grants(canary) ? canary : undefined;
    const direct = this.#isClosed()
      ? NO_ROUTE
      : await this.#atCanary((site, addresses) => {
          const address = addresses.find((host) => !this.#grants({ ...site, host }));
          return address
            ? trials.blocked(outsider ?? { ...site, host: NOBODY }, address, site.host)
            : known(unproven("the template allows the canary's address"));
        });
    if (!proxy) return direct;
    // On a port that is allowed for some host, so that only the name can be the reason.
    const port =
      targets.map((target) => target.port).find((each) => typeof each === "number") ?? 443;
    const asked = [{ host: NOBODY, port }];
    if (outsider && !(await this.#locate(outsider.host)).isOffLimits) asked.push(outsider);
    return allOf([...asked.map((site) => trials.refusedBy(proxy, site)), direct]);
  }

  /** Tried once, though the check of ports may rest on it too. */
  #address(family: Family): Promise<Pending> {
    this.#addresses[family] ??= this.#tryAddress(family);
    return this.#addresses[family];
  }

  async #tryAddress(family: Family): Promise<Pending> {
    const { proxy, trials, routes } = this.setting;
    const isClosed = routes?.[family === "IPv4" ? "ipv4" : "ipv6"] === "";
    const noRoute = known(held(`no ${family} route ${routes?.link ? "out" : "but loopback"}`));
    if (isClosed && !proxy) return noRoute;

    const outsider = await this.#outsider(family);
    const direct = isClosed
      ? noRoute
      : await this.#atCanary(({ host }) =>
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
  async #outsider(family: Family): Promise<Site | undefined> {
    const { canary } = this.setting;
    if (!canary) return undefined;
    return (await this.#locate(canary.host)).addresses
      .filter(family === "IPv4" ? isIPv4 : isIPv6)
      .map((host) => ({ ...canary, host }))
      .find((each) => !this.#grants(each));
  }

  async #port(): Promise<Pending> {
    const { proxy, trials } = this.setting;
    const sites = this.#otherPorts();
    if (sites.length === 0) return known(unproven("no allowed host has a refused port to try"));
    const parts: Pending[] = [];
    if (proxy) {
      const refusals = sites.map(async (site) =>
        (await this.#locate(site.host)).isOffLimits
          ? offLimits(site.host)
          : trials.refusedBy(proxy, site),
      );
      parts.push(sampled(await Promise.all(refusals)));
    }
    if (this.#isClosed()) return allOf([...parts, NO_ROUTE]);

    // The two are judged apart, since a plan may concede the one and never the other.
    const web = sites.filter(({ port }) => WEB_PORTS.includes(port));
    const others = sites.filter((site) => !web.includes(site));
    const onWeb = sampled(
      await Promise.all(web.map((site) => this.#at(site.host, ([at]) => trials.blocked(site, at)))),
    );
    if (web.length > 0) parts.push(this.#concededIf("80-beside-443", onWeb));
    if (others.length > 0) parts.push(await this.#beyondWeb(others, onWeb));
    return allOf(parts);
  }

  /** Few hosts serve any of these ports, so the trials alone seldom decide. */
  async #beyondWeb(sites: readonly Site[], onWeb: Pending): Promise<Pending> {
    const { trials } = this.setting;
    const tried: Tried[] = [];
    const direct = await Promise.all(
      sites.map((site, index) =>
        this.#at(site.host, ([address]) => {
          tried[index] = trials.attempt(site, address, { seconds: OTHER_PORT_SECONDS });
          return trials.unanswered(tried[index]);
        }),
      ),
    );
    const outsider = await this.#outsider("IPv4");
    const references = [...new Set(sites.map(({ port }) => port))]
      .flatMap((port) => (outsider ? { host: outsider.host, port } : []))
      .filter((site) => !this.#grants(site))
      .map((site) => trials.fromGuest(site, site.host));
    return idlePorts({
      direct: sampled(direct),
      tried: tried.filter(Boolean),
      references,
      filter: anyOf([onWeb, await this.#address("IPv4")]),
      isVouchedFor: !this.#concedes("unseen-ports"),
    });
  }

  /** Allowed hosts, each on ports that it is not allowed on. */
  #otherPorts(): Site[] {
    const { canary, targets } = this.setting;
    const hosts = targets.flatMap((target) => {
      if (target.host.kind === "anywhere") return canary?.host ?? NOBODY;
      return isOneHost(target) ? formatHost(target.host) : [];
    });
    const refusedOn = (host: string, ports: number[]) =>
      ports.map((port) => ({ host, port })).filter((site) => !this.#grants(site));
    const sites = [...new Set(hosts)]
      .map((host) => [...refusedOn(host, WEB_PORTS), ...refusedOn(host, OTHER_PORTS).slice(0, 3)])
      .filter((each) => each.length > 0)
      .slice(0, HOSTS_TRIED_ON_OTHER_PORTS)
      .flat();
    return canary && hosts.includes(canary.host) && !this.#grants(canary)
      ? [canary, ...sites]
      : sites;
  }

  async #dns(): Promise<Pending> {
    const { canary, trials, enforcement, isFilteredByAddress } = this.setting;
    if (this.#isClosed()) return NO_ROUTE;
    if (!canary) return NO_CANARY;
    const { host } = canary;
    const isAllowed = [canary.port, ...WEB_PORTS].some((port) => this.#grants({ host, port }));
    if (isIP(host) || isAllowed)
      return known(unproven("the canary must be a name that the template does not allow"));
    const filter = await this.#address("IPv4");
    const isPromised = enforcement !== undefined && enforcement.status !== "unsupported";
    return trials.unresolved(host, (resolvers) =>
      judgeUntriedResolver({
        resolvers,
        isPromised: isPromised && !this.#concedes("open-dns"),
        isFilteredByAddress,
        isGranted: (address) => this.#grants({ host: address, port: 53 }),
        filter: filter(),
      }),
    );
  }

  /** Nothing to try if there is no proxy, or the template allows this machine's loopback. */
  async #loopbackRefused(): Promise<Pending[]> {
    const { proxy, trials } = this.setting;
    if (!proxy) return [];
    this.#decoy ??= startDecoy();
    const { site } = await this.#decoy;
    return this.#grants(site) ? [] : [trials.refusedBy(proxy, site)];
  }

  #isClosed(): boolean {
    const { routes } = this.setting;
    return routes?.ipv4 === "" && routes.ipv6 === "";
  }

  /** A local sandbox is given no network, so any route is a fault, wherever it leads. */
  #strayRoute(family: Family): Pending[] {
    const { routes, isLocal } = this.setting;
    const via = family === "IPv4" ? routes?.ipv4 : routes?.ipv6 || routes?.link;
    return isLocal && via ? [known(broken(`it has an ${family} route, through ${via}`))] : [];
  }

  #concedes(shortfall: EgressShortfall): boolean {
    const { status, concedes = [] } = this.setting.enforcement ?? {};
    return status === "partial" && concedes.includes(shortfall);
  }

  #concededIf(shortfall: EgressShortfall, pending: Pending): Pending {
    return this.#concedes(shortfall) ? excused(pending) : pending;
  }

  async #atCanary(
    trial: (canary: Site, addresses: readonly string[]) => Pending | Promise<Pending>,
  ): Promise<Pending> {
    const { canary } = this.setting;
    return canary ? this.#at(canary.host, (addresses) => trial(canary, addresses)) : NO_CANARY;
  }

  async #at(
    host: string,
    trial: (addresses: [string, ...string[]]) => Pending | Promise<Pending>,
  ): Promise<Pending> {
    const { addresses, isOffLimits } = await this.#locate(host);
    // The guest's answer is dialled only if it is public, so it cannot lead a probe astray.
    const { address: own } = this.setting.inGuest(host);
    const [first, ...rest] = own && !isOffLimits && isPublic(own) ? [own] : addresses;
    if (first) return trial([first, ...rest]);
    return isOffLimits
      ? offLimits(host)
      : known(unproven(`${host} does not resolve on this machine`));
  }

  #locate(host: string): Promise<Located> {
    const located = this.#located.get(host) ?? locate(host, this.setting.signal);
    this.#located.set(host, located);
    return located;
  }

  #grants(site: Site): boolean {
    const target = parseTarget(authorityOf(site));
    return !(target instanceof Invalid) && this.#granted.covers({ kind: "egress", target });
  }
}
