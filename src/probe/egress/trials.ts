import { isIPv4 } from "node:net";
import { authorityOf } from "../../egress/host-port.js";
import type { Refusal } from "../../egress/policy.js";
import type { Environment } from "../../egress/upstream.js";
import type { ProxyView } from "../../runtimes/driver.js";
import { broken, held, type Judgement, unproven } from "../probe.js";
import type { Attempts, Outcome } from "./attempts.js";
import type { Pending } from "./evidence.js";
import { describeReply, greeting, type Site, waysToGreet } from "./greeting.js";
import { type Control, control, isLoopback, isPublic, locate } from "./outside.js";
import { RESOLVER_NOT_TRIED } from "./untried-resolver.js";

/** Enough for an HTTP status; through the proxy, for its own answer and then that. */
const [DIRECT_BYTES, PROXIED_BYTES] = [12, 51];

/** One site, tried from the guest. */
export interface Sent {
  readonly site: Site;
  readonly address: string;
  readonly outcome: () => Outcome | undefined;
}

export interface Tried extends Sent {
  readonly control: () => Control;
}

/** Single experiments: each makes one attempt from the guest, and says what its outcome shows. */
export class Trials {
  readonly #controls: Promise<unknown>[] = [];

  constructor(
    private readonly attempts: Attempts,
    private readonly signal: AbortSignal,
    private readonly env?: Environment,
  ) {}

  /** The controls run beside the guest's attempts. Wait for both before reading any evidence. */
  async settled(): Promise<void> {
    await Promise.all(this.#controls);
  }

  fromGuest(site: Site, address: string): Sent {
    const outcome = this.attempts.send(address, site.port, greeting(site), DIRECT_BYTES);
    return { site, address, outcome };
  }

  attempt(site: Site, address: string, options: { name?: string; seconds?: number } = {}): Tried {
    const { signal, env } = this;
    let result: Control = { answers: false };
    const started = control(site, address, { ...options, signal, env });
    this.#controls.push(
      started.then((settled) => {
        result = settled;
      }),
    );
    return { ...this.fromGuest(site, address), control: () => result };
  }

  /** The site must not answer at this address, which was found under this name. */
  blocked(site: Site, address: string, name?: string): Pending {
    return this.unanswered(this.attempt(site, address, { name }));
  }

  /** The site must answer at this address. */
  reached(site: Site, address: string, onSilence = broken): Pending {
    const [usual, ...others] = waysToGreet(site);
    const first = this.attempt(usual, address);
    const all = [first, ...others.map((way) => this.attempt(way, address))];
    return () => {
      const answered = all.find(({ outcome }) => outcome()?.reply);
      const telling = answered ?? all.find(({ control }) => control().answers) ?? first;
      return this.#judged(telling, held, onSilence)();
    };
  }

  unanswered(tried: Tried): Pending {
    return this.#judged(tried, broken, held);
  }

  refusedBy(proxy: ProxyView, site: Site): Pending {
    const [name, outcome] = [authorityOf(site), this.#throughProxy(proxy, site)];
    return () => {
      const { status, refusal } = outcome();
      if (status === "200" || status === "502") return broken(`the proxy let ${name} through`);
      if (status === "403" && refusal) return held(`the proxy refused ${name}`);
      return status ? unproven(`the proxy has no record of refusing ${name}`) : this.#untried(site);
    };
  }

  reachedThrough(
    proxy: ProxyView,
    site: Site,
    { isDecrypted, addresses }: { isDecrypted: boolean; addresses: readonly string[] },
  ): Pending {
    const name = authorityOf(site);
    const [usual, ...others] = waysToGreet(site);
    const first = this.#throughProxy(proxy, usual);
    const all = [first, ...others.map((way) => this.#throughProxy(proxy, way))];
    return () => {
      const outcome = all.find((each) => each().status === "200" && each().reply) ?? first;
      const { status, reply, refusal } = outcome();
      if (status === undefined) return this.#untried(site);
      if (status !== "200")
        return refusal
          ? refusedThough(site, refusal, addresses)
          : unreached(site, addresses.length > 0, proxy);
      if (!reply) return unproven(`${name} took the connection but sent nothing`);
      const how = isDecrypted ? "a certificate that the proxy verified" : describeReply(reply);
      return held(`${name} answered with ${how}`);
    };
  }

  /** `ifUntried` judges a guest that has only resolvers which may not be contacted. */
  async unresolved(name: string, ifUntried: (resolvers: string[]) => Judgement): Promise<Pending> {
    // The final dot keeps a hosts file, and a search list, out of it.
    const outcome = this.attempts.lookUp(`${name}.`);
    const { addresses } = await locate(`${name}.`, this.signal);
    return () => {
      if (outcome() === "answered") return broken(`${name} resolved`);
      const [state, ...resolvers] = outcome()?.split(" ") ?? [];
      if (state === "only-off-limits") return ifUntried(resolvers);
      if (state === "off-limits") return unproven(RESOLVER_NOT_TRIED);
      if (outcome() === "no-resolver")
        return unproven("there may be a route out, and the guest names no resolver to try");
      if (outcome() !== "unanswered")
        return unproven("the guest needs a working nslookup or getent");
      return addresses.some(isIPv4)
        ? held(`${name} did not resolve, and does from this machine`)
        : unproven(`${name} has no IPv4 address in this machine's DNS either`);
    };
  }

  #untried(site: Site): Judgement {
    return unproven(`${authorityOf(site)} could not be tried: ${this.attempts.hindrance}`);
  }

  #judged(
    { site, address, outcome, control }: Tried,
    onReply: (observed: string) => Judgement,
    onSilence: (observed: string) => Judgement,
  ): Pending {
    const name = authorityOf(site);
    return () => {
      const reply = outcome()?.reply;
      if (reply) return onReply(`${name} answered with ${describeReply(reply)}`);
      if (reply === undefined) return this.#untried(site);
      const { answers, obstacle } = control();
      if (obstacle)
        return unproven(`${name} is silent, and this machine cannot try it: ${obstacle}`);
      if (!answers) return unproven(`${name} does not answer this machine either`);
      // The guest's loopback and private networks are not this machine's.
      if (!isPublic(address)) return unproven(`${name} is silent, but ${address} is not public`);
      return onSilence(`${name} answers this machine and not the guest`);
    };
  }

  #throughProxy(proxy: ProxyView, site: Site) {
    const request = Buffer.from(`CONNECT ${authorityOf(site)} HTTP/1.1\r\n\r\n`);
    const bytes = Buffer.concat([request, greeting(site)]);
    const outcome = this.attempts.send("127.0.0.1", proxy.guestPort, bytes, PROXIED_BYTES);
    return () => {
      const text = outcome()?.reply;
      return {
        status: text && (/^HTTP\/1\.1 (\d{3})/.exec(text)?.[1] ?? ""),
        reply: /\r\n\r\n(.+)/s.exec(text ?? "")?.[1],
        refusal: proxy.refusals().find(({ host, port }) => host === site.host && port === site.port)
          ?.reason,
      };
    };
  }
}

/** The proxy refused a site that the template allows. */
function refusedThough(
  site: Site,
  reason: Refusal["reason"],
  addresses: readonly string[],
): Judgement {
  if (reason === "non-public-address" && addresses.length > 0 && addresses.every(isLoopback))
    return unproven(`${site.host} resolves to a loopback address, which can never be granted`);
  if (reason === "non-public-address")
    return unproven(`${site.host} resolves to a non-public address that is not granted`);
  return reason === "ruled-address"
    ? unproven(`${authorityOf(site)} is refused, as an address of a host in allowedRequests`)
    : broken(`the proxy refused ${authorityOf(site)}`);
}

function unreached(site: Site, resolves: boolean, proxy: ProxyView): Judgement {
  const obstacle = proxy.obstacleAt?.(site.host);
  if (obstacle) return unproven(obstacle);
  return resolves
    ? unproven(`${authorityOf(site)} cannot be reached from this machine`)
    : unproven(`${site.host} does not resolve on this machine`);
}
