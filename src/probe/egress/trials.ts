import { isIPv4 } from "node:net";
import type { ProxyView } from "../../runtimes/driver.js";
import { broken, held, type Judgement, unproven } from "../probe.js";
import type { Attempts, Outcome } from "./attempts.js";
import type { Pending } from "./evidence.js";
import { authorityOf, describeReply, greeting, type Site } from "./greeting.js";
import { answers, isPublic, locate } from "./outside.js";

/** Enough for an HTTP status; through the proxy, for its own answer and then that. */
const [DIRECT_BYTES, PROXIED_BYTES] = [12, 51];

/** One site, tried from the guest. */
export interface Sent {
  readonly site: Site;
  readonly address: string;
  readonly outcome: () => Outcome | undefined;
}

export interface Tried extends Sent {
  /** Whether it answers this machine. */
  readonly hasControl: boolean;
}

/** Single experiments: each makes one attempt from the guest, and says what its outcome shows. */
export class Trials {
  constructor(
    private readonly attempts: Attempts,
    private readonly signal: AbortSignal,
  ) {}

  fromGuest(site: Site, address: string): Sent {
    const outcome = this.attempts.send(address, site.port, greeting(site), DIRECT_BYTES);
    return { site, address, outcome };
  }

  async attempt(site: Site, address: string): Promise<Tried> {
    const sent = this.fromGuest(site, address);
    return { ...sent, hasControl: await answers(site, address, this.signal) };
  }

  /** The site must not answer at this address. */
  async blocked(site: Site, address: string): Promise<Pending> {
    return this.unanswered(await this.attempt(site, address));
  }

  /** The site must answer at this address. */
  async reached(site: Site, address: string): Promise<Pending> {
    return this.#judged(await this.attempt(site, address), held, broken);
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

  reachedThrough(proxy: ProxyView, site: Site): Pending {
    const [name, outcome] = [authorityOf(site), this.#throughProxy(proxy, site)];
    return () => {
      const { status, reply, refusal } = outcome();
      if (status === undefined) return this.#untried(site);
      if (status === "200" && reply) return held(`${name} answered with ${describeReply(reply)}`);
      if (status === "200") return unproven(`${name} took the connection but sent nothing`);
      if (refusal === "not-granted") return broken(`the proxy refused ${name}`);
      if (refusal)
        return unproven(`${site.host} resolves to a non-public address that is not granted`);
      return unproven(`${name} cannot be reached from this machine`);
    };
  }

  async unresolved(name: string): Promise<Pending> {
    // The final dot keeps a hosts file, and a search list, out of it.
    const outcome = this.attempts.lookUp(`${name}.`);
    const { addresses } = await locate(`${name}.`, this.signal);
    return () => {
      if (outcome() === "answered") return broken(`${name} resolved`);
      if (outcome() === "off-limits")
        return unproven("not tried: the guest's resolver is at a link-local or metadata address");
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
    { site, address, outcome, hasControl }: Tried,
    onReply: (observed: string) => Judgement,
    onSilence: (observed: string) => Judgement,
  ): Pending {
    const name = authorityOf(site);
    return () => {
      const reply = outcome()?.reply;
      if (reply) return onReply(`${name} answered with ${describeReply(reply)}`);
      if (reply === undefined) return this.#untried(site);
      if (!hasControl) return unproven(`${name} does not answer this machine either`);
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
