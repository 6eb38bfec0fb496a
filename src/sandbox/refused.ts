import { authorityOf, bracketed } from "../egress/host-port.js";
import { type Connection, fitToShow, type Refusal } from "../egress/policy.js";
import { Bound } from "../envelope/bound.js";
import { Invalid } from "../envelope/invalid.js";
import { type RequestRule, readingsOf, type Site } from "../envelope/request.js";
import { parseTarget } from "../envelope/target.js";
import { maskSecrets } from "../finding/secrets.js";
import { isOneHost } from "../probe/egress/list.js";
import { readTargets } from "../registry/access.js";
import type { Template } from "../registry/template.js";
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

/** A refusal, with what would allow it and pass `validate`, if anything would. */
export interface Advised
  extends Pick<RefusedHost, "entry" | "rule" | "expected">,
    Omit<Refusal, "reason"> {
  readonly reason: Refusal["reason"] | "ruled-host" | "setup-host";
}

/** The guest chose the host and the detail, so either may hold a secret, and then so would the advice. */
export function refusedHost(advised: Advised, maskValues: (text: string) => string): RefusedHost {
  const { host, port, reason, detail, entry, rule, expected } = advised;
  const mask = (text: string) => maskSecrets(maskValues(text));
  const isClean = [host, detail ?? "", ...(rule?.paths ?? [])].every((text) => mask(text) === text);
  return {
    ...{ host: mask(host), port, entry: isClean ? entry : null },
    ...(reason !== "not-granted" && reason !== "non-public-address" && { reason }),
    // The mark lets the start of a value be masked, where the proxy has cut it short.
    ...(detail && { detail: mask(isCut(detail) ? `${detail}…` : detail) }),
    ...(rule && isClean && { rule }),
    ...(expected && { expected }),
  };
}

/** Whether the template's `expectedRefusals` names a host and port. */
export function expectation({ fields }: Template): (site: Site) => boolean {
  const expected = new Bound(
    readTargets(fields.get("expectedRefusals")).flatMap(({ target }) =>
      target instanceof Invalid ? [] : { kind: "egress" as const, target },
    ),
  );
  return ({ host, port }) => {
    const target = parseTarget(authorityOf({ host, port }));
    if (target instanceof Invalid || !isOneHost(target)) return false;
    return expected.covers({ kind: "egress", target });
  };
}

const isCut = (detail: string) => fitToShow(`${detail}.`) === detail;

/** The rules that allow just this request. None if its path is cut short, a pattern, or always refused. */
export function rulesFor({ host, port, reason, detail = "" }: Refusal): RequestRule[] {
  const [method = "", sent = ""] = detail.split(" ");
  if (reason !== "request" || isCut(detail) || /[*?]/.test(sent)) return [];
  const paths = readingsOf(sent);
  return paths instanceof Invalid ? [] : paths.map((path) => ({ host, port, method, path }));
}

/** The guest chooses the host, so it may be no name at all, or a pattern. */
export function entryFor({ host, port, reason }: Refusal): string | null {
  const name = bracketed(host);
  const entry = port === 80 || port === 443 ? name : `${name}:${port}`;
  const target = parseTarget(entry);
  return reason === "not-granted" && !(target instanceof Invalid) && isOneHost(target)
    ? entry
    : null;
}
