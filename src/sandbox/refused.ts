import { isIPv6 } from "node:net";
import type { Refusal } from "../egress/policy.js";
import type { RefusedHost } from "../work.js";

export function refusedHost({ host, port, reason }: Refusal): RefusedHost {
  const name = isIPv6(host) ? `[${host}]` : host;
  const entry = port === 80 || port === 443 ? name : `${name}:${port}`;
  return { host, port, entry: reason === "not-granted" ? entry : null };
}
