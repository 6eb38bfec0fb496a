import { lookup } from "node:dns/promises";
import { setTimeout as delay } from "node:timers/promises";
import {
  type AddressRange,
  formatRange,
  intervalOf,
  PUBLIC_ADDRESSES,
  parseRange,
} from "../envelope/address.js";
import { Bound } from "../envelope/bound.js";
import { Invalid } from "../envelope/invalid.js";
import { formatSite, readingsOf, type Site } from "../envelope/request.js";
import { formatHost, type Host, parsePort, parseTarget } from "../envelope/target.js";
import type { Egress } from "./brokered.js";
import { type Environment, type Upstream, upstreamFor } from "./upstream.js";

export interface Refusal extends Site {
  /**
   * `ruled-address` is an address of a host that has request rules. `other-name` is a TLS name or
   * a Host header that is not the tunnel's. `request` is one that the rules do not allow.
   */
  readonly reason:
    | "not-granted"
    | "non-public-address"
    | "ruled-address"
    | "other-name"
    | "request";
  /** The other name, or the request's method and path. The guest chose it. */
  readonly detail?: string;
}

/** A request that the proxy has judged. It was allowed unless it has a reason. */
export type Connection = Site & Partial<Refusal> & { readonly inSetup?: true };

/** A connection that may go ahead, to these addresses and no others, or else by this machine's proxy. */
export interface Admission extends Site {
  readonly addresses: readonly string[];
  readonly upstream?: Upstream;
}

const LONGEST_HOST = 255;
/** Behind a proxy, this machine's resolver may never answer for a name outside. */
const GUARD_LOOKUP_MS = 2000;

/** Decides where the proxy may connect, and which requests may go there. */
export class ProxyPolicy {
  readonly #granted: Bound;
  /** Each host that only its rules open, with every address that it has had. */
  readonly #ruled = new Map<string, Site & { readonly addresses: Set<string> }>();

  constructor(
    { egress, requests }: Egress,
    private readonly env: Environment,
  ) {
    this.#granted = new Bound([
      ...egress.map((target) => ({ kind: "egress" as const, target })),
      ...requests.map((rule) => ({ kind: "request" as const, ...rule })),
    ]);
    for (const { host, port } of requests)
      this.#ruled.set(formatSite({ host, port }), { host, port, addresses: new Set() });
  }

  /**
   * Judges the `HOST:PORT` that a guest sent, for a tunnel or for plain HTTP. It throws if a granted
   * name does not resolve.
   */
  async judge(authority: string, isPlain = false): Promise<Admission | Refusal> {
    const { asked, ...site } = readAuthority(authority, isPlain ? 80 : 0);
    const { host, port } = site;
    const isOpen = this.isRuled(site) ? !isPlain : asked && port > 0 && this.#grants(asked, port);
    // A lookup carries the name to the outside, so a refused name is never resolved.
    if (!isOpen) return { ...site, reason: this.#wasRuled(site) ? "ruled-address" : "not-granted" };
    const tls = isPlain ? false : undefined;
    const upstream = upstreamFor({ ...site, tls }, this.env);
    const find = upstream ? resolveIfPossible : resolve;
    if (asked?.kind === "range") {
      if (await this.#isRuledAddress(site, find)) return { ...site, reason: "ruled-address" };
      return { ...site, addresses: [host], upstream };
    }

    const found = await find(host);
    const addresses = found.filter((each) => this.#mayStandBehindName(each, port)).map(formatRange);
    // That proxy picks the address itself, so none that it could pick may be refused.
    if (upstream ? addresses.length < found.length : addresses.length === 0)
      return { ...site, reason: "non-public-address" };
    for (const address of addresses) this.#ruled.get(formatSite(site))?.addresses.add(address);
    return { ...site, addresses, upstream };
  }

  isRuled(site: Site): boolean {
    return this.#ruled.has(formatSite(site));
  }

  /** Why the rules refuse a request to a host that has them. `path` is as it was sent, less the query. */
  objectionTo({ host, port }: Site, method: string, path: string): string | undefined {
    const readings = readingsOf(path);
    if (readings instanceof Invalid) return `the path ${readings.reason}`;
    const rule = (each: string) => ({ kind: "request" as const, host, port, method, path: each });
    return readings.every((each) => this.#granted.covers(rule(each)))
      ? undefined
      : "it is not among them";
  }

  #grants(host: Host, port: number): boolean {
    return this.#granted.covers({ kind: "egress", target: { host, port } });
  }

  #mayStandBehindName(range: AddressRange, port: number): boolean {
    return (
      PUBLIC_ADDRESSES.covers(intervalOf(range)) || this.#grants({ kind: "range", range }, port)
    );
  }

  async #isRuledAddress(site: Site, find: typeof resolve): Promise<boolean> {
    await Promise.all(
      this.#ruledOn(site.port).map(async ({ host, addresses }) => {
        for (const range of await find(host).catch(() => [])) addresses.add(formatRange(range));
      }),
    );
    return this.#wasRuled(site);
  }

  /** From what is known already, with no lookup. */
  #wasRuled({ host: address, port }: Site): boolean {
    return this.#ruledOn(port).some(({ addresses }) => addresses.has(address));
  }

  #ruledOn(port: number) {
    return [...this.#ruled.values()].filter((ruled) => ruled.port === port);
  }
}

async function resolve(name: string): Promise<AddressRange[]> {
  return (await lookup(name, { all: true })).flatMap(({ address }) => parseRange(address) ?? []);
}

const resolveIfPossible = (name: string) =>
  Promise.race([resolve(name).catch(() => []), delay(GUARD_LOOKUP_MS, [], { ref: false })]);

/** `host` is fit to show. `asked` is undefined unless it is one name or address in its usual spelling. */
export function readAuthority(authority: string, defaultPort: number): Site & { asked?: Host } {
  const [, text = "", portText] = /^(.*?)(?::(\d+))?$/s.exec(authority) ?? [];
  const port = portText === undefined ? defaultPort : (parsePort(portText) ?? 0);
  const asked = singleHost(text);
  return { asked, host: asked ? formatHost(asked) : fitToShow(text), port };
}

export const fitToShow = (text: string) => text.slice(0, LONGEST_HOST).replace(/[^ -~]/g, "?");

/** No pattern, range, or IPv4 dressed as IPv6. */
function singleHost(text: string): Host | undefined {
  if (!/^(?:[\w.-]+|\[[\da-f:]+\])$/i.test(text)) return undefined;
  const target = parseTarget(text);
  if (target instanceof Invalid) return undefined;
  const isIpv6 = target.host.kind === "range" && target.host.range.bits === 128;
  return isIpv6 === text.startsWith("[") ? target.host : undefined;
}
