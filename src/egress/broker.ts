import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import {
  connect,
  createSecureContext,
  rootCertificates,
  type SecureContext,
  TLSSocket,
} from "node:tls";
import { formatSite, type Site } from "../envelope/request.js";
import { codeOf } from "../finding/error.js";
import type { Authority } from "./authority.js";
import { type Brokered, type Egress, headerValue, OVERRIDE_HEADER } from "./brokered.js";
import { Denial } from "./denial.js";
import type { Exit } from "./exit.js";
import type { Router } from "./front.js";
import { type Headers, headersOf } from "./headers.js";
import { Line } from "./line.js";
import { type Admission, fitToShow, readAuthority } from "./policy.js";

const HANDSHAKE_TIMEOUT_MS = 10_000;
const ALPNProtocols = ["http/1.1"];
/** A host answers these with the request itself. */
const ECHOING = /\bTRAC[EK]\b/i;

/** Reads the HTTPS requests to the hosts that have a rule or a secret, and judges and completes each. */
export class Broker {
  readonly #sites: ReadonlySet<string>;
  readonly #identities = new Map<string, Promise<SecureContext>>();
  readonly #values = new Map<Brokered, string>();
  #roots?: SecureContext;

  constructor(
    private readonly exit: Exit,
    private readonly spec: Egress,
    private readonly authority: Authority,
    /** In PEM, beside Node's own. */
    private readonly moreRoots: readonly string[],
  ) {
    this.#sites = new Set([...spec.requests, ...spec.brokered].map(formatSite));
  }

  /** Sets the values that later requests carry. */
  useSecrets(values: Readonly<Record<string, string>>): void {
    for (const secret of this.spec.brokered) {
      const value = values[secret.name];
      if (value === undefined) this.#values.delete(secret);
      else this.#values.set(secret, headerValue(secret, value));
    }
  }

  reads(site: Site): boolean {
    return this.#sites.has(formatSite(site));
  }

  /** A connection to the real host, once that has proved who it is. */
  async connect(admission: Admission): Promise<Socket> {
    const { host } = admission;
    this.#roots ??= createSecureContext(
      this.moreRoots.length > 0 ? { ca: [...rootCertificates, ...this.moreRoots] } : {},
    );
    const socket = await this.exit.dial(admission);
    const secure = connect({
      socket,
      servername: host,
      secureContext: this.#roots,
      ALPNProtocols,
      // Whatever NODE_TLS_REJECT_UNAUTHORIZED says.
      rejectUnauthorized: true,
    });
    secure.on("error", () => {}).on("close", () => socket.destroy());
    const signal = AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS);
    try {
      await once(secure, "secureConnect", { signal });
      return secure;
    } catch (error) {
      secure.destroy();
      const cause = signal.aborted ? "ETIMEDOUT" : codeOf(error);
      const cure = secure.authorizationError
        ? "; if your company's own CA signs it, pass that CA's certificate with --ca-file"
        : "";
      throw this.exit.note(
        host,
        new Denial(502, `the proxy could not verify ${host} (${cause})${cure}`),
      );
    }
  }

  /** Answers the guest's handshake in the host's name. Undefined if the guest has left. */
  async decrypt({ host, port }: Site, guest: Duplex): Promise<Duplex | undefined> {
    const identity = this.#identities.get(host) ?? this.authority.issue(host);
    this.#identities.set(host, identity);
    const secureContext = await identity;
    if (!guest.readable) return void guest.destroy();
    const decrypted = new TLSSocket(guest as Socket, {
      isServer: true,
      secureContext,
      ALPNProtocols,
      SNICallback: (name, done) => {
        if (readAuthority(`${name}:${port}`, port).host === host) return done(null, secureContext);
        done(this.exit.refuse({ host, port, reason: "other-name", detail: fitToShow(name) }));
      },
    });
    // Without a server of Node's around it, nothing else ends a handshake that fails or is left.
    const drop = () => void decrypted.destroy();
    for (const stream of [guest, decrypted]) {
      stream.once("end", drop);
      decrypted.once("secure", () => stream.off("end", drop));
    }
    return decrypted
      .on("_tlsError", drop)
      .on("error", drop)
      .on("close", () => guest.destroy());
  }

  /** For one decrypted connection. Its first request goes over `verified`. */
  routerFor(admission: Admission, verified: Socket): Router {
    const site = { host: admission.host, port: admission.port };
    const line = new Line(() => this.connect(admission), verified);
    // Otherwise it looks as if no secret had been sent, and git asks for a user's name.
    const onUnauthorized = () => {
      for (const { name } of this.#brokeredAt(site))
        this.exit.witness.onNote?.(
          `${site.host} answered 401 though it is sent ${name}; if that is not expected, check the value, its header and its scheme`,
        );
    };
    let isCounted = false;
    return {
      route: (request) => {
        const sent = headersOf(request);
        this.#checkHost(site, request, sent.host);
        if (this.exit.policy.isRuled(site)) {
          this.#checkRules(site, request, Object.keys(sent));
          if (!isCounted) this.exit.count(admission);
          isCounted = true;
        }
        const secrets = isEchoed(request, sent) ? {} : this.#secretsFor(site);
        const headers = { host: formatSite(site), ...secrets };
        return { line, path: request.url ?? "/", headers, onUnauthorized };
      },
      close: () => line.close(),
    };
  }

  /** A front end that serves many sites would hand the request, and its secret, to the one it names. */
  #checkHost(site: Site, { url = "" }: IncomingMessage, named: readonly string[] = []): void {
    const [first = "", second] = named;
    const asked = readAuthority(first, site.port);
    const isOwn = asked.host === site.host && asked.port === site.port;
    if (url.startsWith("/") && isOwn && second === undefined) return;
    const other = url.startsWith("/") ? (second ?? first) : withoutQuery(url);
    const detail = fitToShow(other) || "no host";
    throw this.exit.refuse({ ...site, reason: "other-name", detail });
  }

  #checkRules(site: Site, { method = "", url = "" }: IncomingMessage, headers: string[]): void {
    const path = withoutQuery(url);
    const refuse = (why: string) =>
      this.exit.refuse({ ...site, reason: "request", detail: fitToShow(`${method} ${path}`) }, why);
    const override = headers.find((name) => OVERRIDE_HEADER.test(name));
    if (override) throw refuse(`${override} could change what it means`);
    if (headers.includes("upgrade")) throw refuse("no rule could judge what follows an upgrade");
    const objection = this.exit.policy.objectionTo(site, method, path);
    if (objection) throw refuse(objection);
    this.exit.witness.onUse?.({ ...site, method, path });
  }

  #secretsFor(site: Site): Headers {
    const own = this.#brokeredAt(site);
    return Object.fromEntries(own.map((secret) => [secret.header, this.#values.get(secret)]));
  }

  #brokeredAt(site: Site): Brokered[] {
    return [...this.#values.keys()].filter((secret) => formatSite(secret) === formatSite(site));
  }
}

const withoutQuery = (url: string) => url.replace(/\?.*/s, "");

const isEchoed = ({ method = "" }: IncomingMessage, headers: Headers) =>
  ECHOING.test(method) ||
  Object.entries(headers).some(
    ([name, value]) => OVERRIDE_HEADER.test(name) && ECHOING.test(`${value}`),
  );
