import { isIPv6 } from "node:net";
import type { Connection, Refusal } from "../egress/policy.js";
import { Invalid } from "../envelope/invalid.js";
import { parseTarget } from "../envelope/target.js";
import { isOneHost } from "../probe/egress/list.js";
import type { RefusedHost } from "../work.js";

/** The guest chooses how many there are. */
const MOST_REFUSALS = 256;

/** The most recent distinct refusals, oldest first. */
export class Refusals {
  readonly #byKey = new Map<string, Refusal>();

  readonly add = ({ host, port, reason, detail }: Connection): void => {
    if (!reason) return;
    const key = `${host} ${port} ${reason} ${detail}`;
    this.#byKey.delete(key);
    this.#byKey.set(key, { host, port, reason, detail });
    const [oldest = key] = this.#byKey.keys();
    if (this.#byKey.size > MOST_REFUSALS) this.#byKey.delete(oldest);
  };

  readonly list = (): Refusal[] => [...this.#byKey.values()];
}

export interface Advised extends Refusal {
  /** Whether `validate` would refuse the entry that allows it. */
  readonly isForbidden?: boolean;
}

export function refusedHost(refusal: Advised): RefusedHost {
  const { host, port, isForbidden } = refusal;
  return { host, port, entry: isForbidden ? null : entryFor(refusal) };
}

/** The guest chooses the host, so it may be no name at all, or a pattern. */
export function entryFor({ host, port, reason }: Refusal): string | null {
  const name = isIPv6(host) ? `[${host}]` : host;
  const entry = port === 80 || port === 443 ? name : `${name}:${port}`;
  const target = parseTarget(entry);
  return reason === "not-granted" && !(target instanceof Invalid) && isOneHost(target)
    ? entry
    : null;
}
