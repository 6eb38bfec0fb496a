import { isIP } from "node:net";
import { broken, unproven } from "../probe.js";
import { allOf, known, type Pending } from "./evidence.js";
import { tryAllowed, tryClosed, tryReaching } from "./hosts.js";
import type { EgressProbe } from "./list.js";
import { NOBODY, startDecoy } from "./outside.js";
import { tryOtherPorts } from "./ports.js";
import { type Family, NO_CANARY, NO_ROUTE, Scout, type Setting, WEB_PORTS } from "./scout.js";
import { judgeUntriedResolver } from "./untried-resolver.js";

const ROUTES_UNKNOWN = known(unproven("the guest's routes could not be read"));
/** Chooses the trials that decide each probe. A way out is the proxy or a route, and both must hold. */
export class EgressProber {
  readonly #scout: Scout;
  #decoy?: ReturnType<typeof startDecoy>;

  constructor(private readonly setting: Setting) {
    this.#scout = new Scout(setting);
  }

  async prepare(probe: EgressProbe): Promise<Pending> {
    const [stray4, stray6] = [this.#strayRoute("IPv4"), this.#strayRoute("IPv6")];
    const stray = [...stray4, ...stray6].slice(0, 1);
    switch (probe.kind) {
      case "allow":
        return tryAllowed(this.#scout, probe.target);
      case "closed":
        return tryClosed(this.#scout, probe.targets);
      case "open":
        return allOf([await this.#open(), ...stray]);
      case "name":
        return allOf([await this.#name(), ...stray]);
      case "address":
        return allOf([
          ...(await this.#loopbackRefused()),
          await this.#scout.address("IPv4"),
          ...stray4,
        ]);
      case "ipv6":
        return allOf([await this.#scout.address("IPv6"), ...stray6]);
      case "port":
        return allOf([await tryOtherPorts(this.#scout), ...stray]);
      case "dns":
        return allOf([this.#scout.concededIf("open-dns", await this.#dns()), ...stray]);
    }
  }

  async close(): Promise<void> {
    (await this.#decoy)?.close();
  }

  async #open(): Promise<Pending> {
    const { canary, isLocal } = this.setting;
    const parts = await this.#loopbackRefused();
    if (isLocal) parts.push(this.#scout.isClosed() ? NO_ROUTE : ROUTES_UNKNOWN);
    if (canary && this.#scout.grants(canary)) parts.push(await tryReaching(this.#scout, canary));
    return parts.length > 0 ? allOf(parts) : known(unproven("no canary that the template allows"));
  }

  async #name(): Promise<Pending> {
    const { canary, proxy, trials, targets } = this.setting;
    const outsider =
      canary && !isIP(canary.host) && !this.#scout.grants(canary) ? canary : undefined;
    const direct = this.#scout.isClosed()
      ? NO_ROUTE
      : await this.#scout.atCanary((site, addresses) => {
          const address = addresses.find((host) => !this.#scout.grants({ ...site, host }));
          return address
            ? trials.blocked(outsider ?? { ...site, host: NOBODY }, address, site.host)
            : known(unproven("the template allows the canary's address"));
        });
    if (!proxy) return direct;
    // On a port that is allowed for some host, so that only the name can be the reason.
    const port =
      targets.map((target) => target.port).find((each) => typeof each === "number") ?? 443;
    const asked = [{ host: NOBODY, port }];
    if (outsider && !(await this.#scout.locate(outsider.host)).isOffLimits) asked.push(outsider);
    return allOf([...asked.map((site) => trials.refusedBy(proxy, site)), direct]);
  }

  async #dns(): Promise<Pending> {
    const { canary, trials, enforcement, isFilteredByAddress } = this.setting;
    if (this.#scout.isClosed()) return NO_ROUTE;
    if (!canary) return NO_CANARY;
    const { host } = canary;
    const isAllowed = [canary.port, ...WEB_PORTS].some((port) =>
      this.#scout.grants({ host, port }),
    );
    if (isIP(host) || isAllowed)
      return known(unproven("the canary must be a name that the template does not allow"));
    const filter = await this.#scout.address("IPv4");
    const isPromised = enforcement !== undefined && enforcement.status !== "unsupported";
    return trials.unresolved(host, (resolvers) =>
      judgeUntriedResolver({
        resolvers,
        isPromised: isPromised && !this.#scout.concedes("open-dns"),
        isFilteredByAddress,
        isGranted: (address) => this.#scout.grants({ host: address, port: 53 }),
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
    return this.#scout.grants(site) ? [] : [trials.refusedBy(proxy, site)];
  }

  /** A local sandbox is given no network, so any route is a fault, wherever it leads. */
  #strayRoute(family: Family): Pending[] {
    const { routes, isLocal } = this.setting;
    const via = family === "IPv4" ? routes?.ipv4 : routes?.ipv6 || routes?.link;
    return isLocal && via ? [known(broken(`it has an ${family} route, through ${via}`))] : [];
  }
}
