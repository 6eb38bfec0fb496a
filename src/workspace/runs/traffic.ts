import { relative, sep } from "node:path";
import type { Use } from "../../egress/exit.js";
import type { Connection } from "../../egress/policy.js";
import { intervalOf, PUBLIC_ADDRESSES, parseRange } from "../../envelope/address.js";
import { Bound } from "../../envelope/bound.js";
import { LIMIT_NAMES } from "../../envelope/envelope.js";
import { formatGrant, formatGrants, type Grant } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import { readingsOf } from "../../envelope/request.js";
import type { RunConnection, RunRecord } from "../../generated/types.js";
import type { Prepared } from "../../project/prepare.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { RUNTIMES } from "../../runtimes/index.js";
import { envelopeOf } from "../../runtimes/planned.js";
import type { SandboxEvent } from "../../sandbox/events.js";
import { expectation } from "../../sandbox/refused.js";
import { type Details, digestOf } from "./record.js";

/** Each kind has its own room, so that a flood of refusals hides no host that was reached. */
const MOST = { allowed: 1024, refused: 256 };
const MOST_USED = 8192;

/** Where a run connected to, and which of its grants that took. */
export class Traffic {
  readonly #seen = {
    allowed: new Map<string, RunConnection>(),
    refused: new Map<string, RunConnection>(),
  };
  readonly #used = new Set<string>();
  readonly #rules: Bound;
  readonly #isExpected: ReturnType<typeof expectation>;
  #missing: RunRecord["connectionsMissing"];
  #hasSetUp = false;

  constructor(
    private readonly prepared: Pick<Prepared, "template" | "runtime">,
    private readonly mask: (text: string) => string,
  ) {
    const { template, runtime } = prepared;
    const grants = grantsOf(template.granted);
    this.#rules = new Bound(grants.filter(({ kind }) => kind === "request"));
    this.#isExpected = expectation(template);
    if (!RUNTIMES[runtime].isRelayed) this.#missing = "unseen";
  }

  hear(event: SandboxEvent): void {
    if (event.type === "connection") this.#count(event, event.inSetup);
    if (event.type === "setup") this.#hasSetUp = true;
    if (event.type !== "use") return;
    for (const grant of [...privateAddresses(event, event.inSetup), ...this.#rulesFor(event)]) {
      if (this.#used.size < MOST_USED) this.#used.add(formatGrant(grant));
      else this.#missing = "allowed";
    }
  }

  /** `top` is the checkout's. */
  details(top: string): Details {
    const { template } = this.prepared;
    const { grants, limits = {} } = envelopeOf(template);
    const { builtIn, path } = template.folder;
    const script = template.fields.get("setup").get("run").value ?? "";
    return {
      connections: [...this.#seen.allowed.values(), ...this.#seen.refused.values()],
      connectionsMissing: this.#missing,
      ranUnder: {
        folder: builtIn ? undefined : relative(top, path).replaceAll(sep, "/"),
        grants: formatGrants(grants).map(this.mask),
        limits: Object.fromEntries(
          LIMIT_NAMES.flatMap((name) => (limits[name] === undefined ? [] : [[name, limits[name]]])),
        ),
        used: [...this.#used].map(this.mask),
        setup: this.#hasSetUp ? digestOf(script) : undefined,
      },
    };
  }

  #count(connection: Connection, setup?: true): void {
    const { port, reason } = connection;
    const [host, kind] = [this.mask(connection.host), reason ? "refused" : "allowed"] as const;
    const [seen, key] = [this.#seen[kind], `${port} ${setup} ${host}`];
    const known = seen.get(key);
    if (known) known.count++;
    else if (seen.size < MOST[kind]) {
      const expected = reason && this.#isExpected(connection) ? true : undefined;
      seen.set(key, { host, port, allowed: !reason, count: 1, setup, expected });
    } else if (this.#missing !== "allowed") this.#missing = kind;
  }

  /** The narrowest rule for each reading. The path itself is not kept, since it may hold a secret. */
  #rulesFor({ host, port, method, path }: Use): Grant[] {
    if (method === undefined || path === undefined) return [];
    const readings = readingsOf(path);
    return (readings instanceof Invalid ? [] : readings).flatMap((reading) => {
      const rules = this.#rules.covering({ kind: "request", host, port, method, path: reading });
      // They come as the exact one, and then each tree from the widest.
      const [first] = rules;
      return (first?.kind === "request" && first.path === reading ? first : rules.at(-1)) ?? [];
    });
  }
}

/** A name that leads to one of these is refused unless the address is granted too. */
function privateAddresses({ port, addresses = [] }: Use, inSetup = false): Grant[] {
  return addresses
    .flatMap((address) => parseRange(address) ?? [])
    .filter((range) => !PUBLIC_ADDRESSES.covers(intervalOf(range)))
    .map((range) => ({
      kind: inSetup ? "setup" : "egress",
      target: { host: { kind: "range", range }, port },
    }));
}
