import { lookup } from "node:dns/promises";
import {
  type AddressRange,
  formatRange,
  intervalOf,
  PUBLIC_ADDRESSES,
  parseRange,
} from "../envelope/address.js";
import { Bound } from "../envelope/bound.js";
import { Invalid } from "../envelope/invalid.js";
import { formatHost, type Host, parsePort, parseTarget, type Target } from "../envelope/target.js";

export interface Refusal {
  readonly host: string;
  readonly port: number;
  readonly reason: "not-granted" | "non-public-address";
}

/** A request that the proxy has judged. It was allowed unless it has a reason. */
export type Connection = Omit<Refusal, "reason"> & Partial<Refusal>;

/** A request that may go ahead, to these addresses and no others. */
export interface Admission {
  readonly host: string;
  readonly port: number;
  readonly addresses: readonly string[];
}

const LONGEST_HOST = 255;

/** Decides where the proxy may connect. */
export class ProxyPolicy {
  readonly #granted: Bound;

  constructor(targets: readonly Target[]) {
    this.#granted = new Bound(targets.map((target) => ({ kind: "egress", target })));
  }

  /** Judges the `HOST:PORT` that a guest sent. It throws if a granted name does not resolve. */
  async judge(authority: string, defaultPort = 0): Promise<Admission | Refusal> {
    const [, hostText = "", portText] = /^(.*?)(?::(\d+))?$/s.exec(authority) ?? [];
    const port = portText === undefined ? defaultPort : (parsePort(portText) ?? 0);
    const asked = singleHost(hostText);
    const host = asked
      ? formatHost(asked)
      : hostText.slice(0, LONGEST_HOST).replace(/[^!-~]/g, "?");
    // A lookup carries the name to the outside, so a refused name is never resolved.
    if (!asked || port === 0 || !this.#grants(asked, port))
      return { host, port, reason: "not-granted" };
    if (asked.kind === "range") return { host, port, addresses: [host] };

    const addresses = (await lookup(host, { all: true }))
      .flatMap(({ address }) => parseRange(address) ?? [])
      .filter((range) => this.#mayStandBehindName(range, port))
      .map(formatRange);
    return addresses.length > 0
      ? { host, port, addresses }
      : { host, port, reason: "non-public-address" };
  }

  #grants(host: Host, port: number): boolean {
    return this.#granted.covers({ kind: "egress", target: { host, port } });
  }

  #mayStandBehindName(range: AddressRange, port: number): boolean {
    return (
      PUBLIC_ADDRESSES.covers(intervalOf(range)) || this.#grants({ kind: "range", range }, port)
    );
  }
}

/** One name or address in its usual spelling: no pattern, range, or IPv4 dressed as IPv6. */
function singleHost(text: string): Host | undefined {
  if (!/^(?:[\w.-]+|\[[\da-f:]+\])$/i.test(text)) return undefined;
  const target = parseTarget(text);
  if (target instanceof Invalid) return undefined;
  const isIpv6 = target.host.kind === "range" && target.host.range.bits === 128;
  return isIpv6 === text.startsWith("[") ? target.host : undefined;
}
