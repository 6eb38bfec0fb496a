import { isIPv6 } from "node:net";
import type { Connection, Refusal } from "../egress/policy.js";
import { Invalid } from "../envelope/invalid.js";
import { parseTarget } from "../envelope/target.js";
import { isError } from "../finding/finding.js";
import { Linter } from "../lint/linter.js";
import { isIn } from "../lint/rules/index.js";
import { isOneHost } from "../probe/egress/list.js";
import type { Selected } from "../project/select.js";
import { overridden } from "../registry/override.js";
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

export interface Advised extends Refusal {
  /** Whether `validate` would refuse the entry that allows it. */
  readonly isForbidden?: boolean;
}

/** Asks the rules, under the project's own config, about the template with a refused host added. */
export async function adviser({ project, template }: Selected) {
  const linter = await Linter.for(project);
  const listed = template.egress.map(({ field }) => field.value);
  return (refusal: Refusal): Advised => {
    const entry = entryFor(refusal);
    if (entry === null) return refusal;
    const setting = `trustEnvelope.allowedEgressDomains=${JSON.stringify([...listed, entry])}`;
    const findings = linter.template(overridden(template, [setting]));
    // The advice itself says that the entry needs a gate.
    const isForbidden = findings.some((finding) => isError(finding) && !isIn(finding, "gate"));
    return { ...refusal, isForbidden };
  };
}

export function refusedHost(refusal: Advised): RefusedHost {
  const { host, port, isForbidden } = refusal;
  return { host, port, entry: isForbidden ? null : entryFor(refusal) };
}

/** The guest chooses the host, so it may be no name at all, or a pattern. */
function entryFor({ host, port, reason }: Refusal): string | null {
  const name = isIPv6(host) ? `[${host}]` : host;
  const entry = port === 80 || port === 443 ? name : `${name}:${port}`;
  const target = parseTarget(entry);
  return reason === "not-granted" && !(target instanceof Invalid) && isOneHost(target)
    ? entry
    : null;
}
