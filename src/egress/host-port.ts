import { isIPv6 } from "node:net";

/** A host as a URL or a header has it. */
export const bracketed = (host: string): string => (isIPv6(host) ? `[${host}]` : host);

export function authorityOf({ host, port }: { host: string; port: number }): string {
  return `${bracketed(host)}:${port}`;
}
