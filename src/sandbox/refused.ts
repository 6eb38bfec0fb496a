import { isIPv6 } from "node:net";
import type { Connection, Refusal } from "../egress/policy.js";
import type { RefusedHost } from "../work.js";

/** The guest chooses how many there are. */
const MOST_REFUSALS = 256;

/** The most recent distinct refusals, oldest first. */
export class Refusals {
  readonly #byKey = new Map<string, Refusal>();

  readonly add = ({ host, port, reason }: Connection): void => {
    if (!reason) return;
    const key = `${host} ${port} ${reason}`;
    this.#byKey.delete(key);
    this.#byKey.set(key, { host, port, reason });
    const [oldest = key] = this.#byKey.keys();
    if (this.#byKey.size > MOST_REFUSALS) this.#byKey.delete(oldest);
  };

  readonly list = (): Refusal[] => [...this.#byKey.values()];
}

export function refusedHost({ host, port, reason }: Refusal): RefusedHost {
  const name = isIPv6(host) ? `[${host}]` : host;
  const entry = port === 80 || port === 443 ? name : `${name}:${port}`;
  return { host, port, entry: reason === "not-granted" ? entry : null };
}
