import type { Facts } from "../guest.js";

/** For each kind of route, a device or address that has one; empty when only loopback does. */
export interface Routes {
  readonly ipv4: string;
  readonly ipv6: string;
  /** An IPv6 route that ends at the link, as any interface that is up has. */
  readonly link: string;
}

export function readRoutes(facts: Facts | undefined): Routes | undefined {
  const match = /^4=(\S*) 6=(\S*) link=(\S*)$/.exec(facts?.get("routes") ?? "");
  if (!match) return undefined;
  const [, ipv4 = "", ipv6 = "", link = ""] = match;
  return { ipv4, ipv6, link };
}
