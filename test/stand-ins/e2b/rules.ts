// What E2B's server accepts and lets out, after e2b-dev/infra at 54693ff, and for `dnsServers`
// after the API's description in SDK 2.62.1. It shares no code with the plan.
import { BlockList, isIP } from "node:net";
import type { Attempt } from "../shared/guest.js";

export const RESOLVER = "8.8.8.8";
const EVERYTHING = "0.0.0.0/0";
const ALWAYS_DENIED = [
  ...["10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8"],
  ...["169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"],
];

/** The body of a create. */
export interface Order {
  readonly templateID: string;
  readonly timeout?: number;
  readonly allow_internet_access?: boolean;
  readonly network?: {
    readonly allowOut?: string[];
    readonly denyOut?: string[];
    dnsServers?: string[];
    readonly rules?: Record<string, { transform?: { headers?: Record<string, string> } }[]>;
  };
  readonly envVars?: Record<string, string>;
  readonly metadata?: Record<string, string>;
}

function isRange(entry: string): boolean {
  const [address = "", bits = "0", ...rest] = entry.split("/");
  const family = isIP(address);
  const fits = /^\d+$/.test(bits) && Number(bits) <= (family === 4 ? 32 : 128);
  return family !== 0 && fits && rest.length === 0;
}

/** Why the server answers 400, if it does. */
export function objectionTo(order: Order, longestSeconds: number): string | undefined {
  const { allowOut = [], denyOut = [] } = order.network ?? {};
  const isZero = (entry: string) => /^(0\.0\.0\.0|::)(\/|$)/.test(entry) && entry !== EVERYTHING;
  const { timeout = 300 } = order;
  if (!/^[\w/-]+(:[\w.-]+)?$/.test(order.templateID)) return "invalid template reference";
  if (timeout <= 0) return "timeout must be greater than 0";
  if (timeout > longestSeconds) return `timeout cannot be greater than ${longestSeconds} seconds`;
  if (!denyOut.every(isRange)) return "invalid denied CIDR";
  if ([...allowOut, ...denyOut].some(isZero)) return "invalid CIDR: unspecified address";
  if (!allowOut.every(isRange) && !denyOut.includes(EVERYTHING)) {
    return `allowed domains need ${EVERYTHING} in denyOut`;
  }
  const rules = Object.values(order.network?.rules ?? {});
  if (rules.length > 10) return "too many domains with rules";
  if (rules.some(({ length }) => length > 1)) return "a domain can have only one rule";
  return undefined;
}

function covers(entries: readonly string[], address: string): boolean {
  const list = new BlockList();
  for (const [start = "", bits = 32] of entries.filter(isRange).map((each) => each.split("/"))) {
    if (isIP(start) === 4) list.addSubnet(start, Number(bits));
  }
  return list.check(address);
}

function matches(pattern: string, name: string): boolean {
  if (pattern === "*") return true;
  return pattern.startsWith("*.") ? name.endsWith(pattern.slice(1)) : pattern === name;
}

/** Allow beats deny, and what neither list names is allowed. */
export function admits(order: Order, { address, name }: Attempt): boolean {
  const { allowOut = [], denyOut = [], dnsServers = [RESOLVER] } = order.network ?? {};
  const names = allowOut.filter((entry) => !isRange(entry));
  if (covers(ALWAYS_DENIED, address)) return false;
  if (covers(names.length > 0 ? [...allowOut, ...dnsServers] : allowOut, address)) return true;
  if (name && names.some((each) => matches(each.toLowerCase(), name.toLowerCase()))) return true;
  return !covers(order.allow_internet_access === false ? [EVERYTHING] : denyOut, address);
}
