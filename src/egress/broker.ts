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
import { type Brokered, type Egress, headerValue } from "./brokered.js";
import { Denial } from "./denial.js";
import type { Exit } from "./exit.js";
import { Line, type Route } from "./forward.js";
import { type Admission, fitToShow, readAuthority } from "./policy.js";

const HANDSHAKE_TIMEOUT_MS = 10_000;
/** Headers by which a server may be told to take another method, path or host than was judged. */
const OVERRIDES =
  /^(?:x[-_](?:http[-_])?method(?:[-_]override)?|x[-_](?:original|rewrite|override)[-_]ur[il])$/;
/** A host answers these with the request itself. */
const ECHOING = /^TRAC[EK]$/i;

/** Reads the HTTPS requests to the hosts that have a rule or a secret, and judges and completes each. */
export class Broker {
  readonly #sites = new Map<string, { secrets: Brokered[]; identity?: Promise<SecureContext> }>();
  readonly #headers = new Map<Brokered, string>();
  #roots?: SecureContext;

  constructor(
    private readonly exit: Exit,
    private readonly spec: Egress,
    private readonly authority: Authority,
    /** In PEM, beside Node's own. */
    private readonly moreRoots: readonly string[],
  ) {
    for (const site of [...spec.requests, ...spec.brokered])
      this.#sites.set(formatSite(site), { secrets: [] });
    for (const secret of spec.brokered) this.#sites.get(formatSite(secret))?.secrets.push(secret);
  }

  /** Sets the values that later requests carry. */
  useSecrets(values: Readonly<Record<string, string>>): void {
    for (const secret of this.spec.brokered) {
      const value = values[secret.name];
      if (value === undefined) this.#headers.delete(secret);
      else this.#headers.set(secret, headerValue(secret, value));
    }
  }

  /**
   * Undefined for a host that is not decrypted. Otherwise it verifies the host first, so that a
   * handshake in the guest shows that the real one is there, and gives what then takes the guest.
   */
  async prepare(admission: Admission) {
    const known = this.#sites.get(formatSite(admission));
    if (!known) return undefined;
    known.identity ??= this.authority.issue(admission.host);
    const secureContext = await known.identity;
    let first: Socket | undefined = await this.#connect(admission);
    const next = async () => {
      const kept = first?.readable && first.writable ? first : undefined;
      first = undefined;
      return kept ?? this.#connect(admission);
    };
    return (guest: Duplex) => {
      const decrypted = this.#decrypt(guest, admission, secureContext);
      decrypted.once("close", () => first?.destroy());
      const line = new Line(decrypted, next);
      const route = (request: IncomingMessage): Route => ({
        line,
        ...this.#judge(admission, known.secrets, request),
      });
      return { decrypted, route };
    };
  }

  #decrypt(guest: Duplex, { host, port }: Site, secureContext: SecureContext): TLSSocket {
    const decrypted = new TLSSocket(guest as Socket, {
      isServer: true,
      secureContext,
      ALPNProtocols: ["http/1.1"],
      SNICallback: (name, done) => {
        if (readAuthority(`${name}:${port}`, port).host === host) return done(null, secureContext);
        done(this.exit.refuse({ host, port, reason: "other-name", detail: fitToShow(name) }));
      },
    });
    // Without a server of Node's around it, nothing else hears of a failed handshake.
    const drop = () => void decrypted.destroy();
    decrypted
      .on("_tlsError", drop)
      .on("error", drop)
      .on("close", () => guest.destroy());
    return decrypted;
  }

  #judge({ host, port }: Site, secrets: readonly Brokered[], request: IncomingMessage) {
    const site = { host, port };
    const { method = "", url = "", headersDistinct } = request;
    const [named = "", ...more] = headersDistinct.host ?? [];
    const asked = readAuthority(named, port);
    if (more.length > 0 || asked.host !== host || asked.port !== port || !url.startsWith("/")) {
      const detail = fitToShow(
        url.startsWith("/") ? (more[0] ?? named) : (url.split("?")[0] ?? ""),
      );
      throw this.exit.refuse({ ...site, reason: "other-name", detail: detail || "no host" });
    }
    const [path = ""] = url.split("?", 1);
    const overrides = Object.keys(headersDistinct).filter((name) => OVERRIDES.test(name));
    const objection =
      this.exit.policy.isRuled(site) && this.#objection(site, request, path, overrides);
    if (objection)
      throw this.exit.refuse(
        { ...site, reason: "request", detail: fitToShow(`${method} ${path}`) },
        objection,
      );

    const methods = [method, ...overrides.flatMap((name) => headersDistinct[name] ?? [])];
    const carried = methods.some((each) => ECHOING.test(each)) ? [] : secrets;
    const set = carried.flatMap((secret) => {
      const value = this.#headers.get(secret);
      return value === undefined ? [] : [[secret.header, value]];
    });
    return { path: url, headers: { ...Object.fromEntries(set), host: formatSite(site) } };
  }

  #objection(site: Site, request: IncomingMessage, path: string, [override]: readonly string[]) {
    if (override) return `${override} could change what it means`;
    if (request.headers.upgrade !== undefined) return "no rule could judge what follows an upgrade";
    return this.exit.policy.objectionTo(site, request.method ?? "", path);
  }

  async #connect(admission: Admission): Promise<TLSSocket> {
    const { host } = admission;
    this.#roots ??= createSecureContext(
      this.moreRoots.length > 0 ? { ca: [...rootCertificates, ...this.moreRoots] } : {},
    );
    const socket = await this.exit.dial(admission);
    const secure = connect({
      ...{ socket, servername: host, secureContext: this.#roots, ALPNProtocols: ["http/1.1"] },
      // Whatever NODE_TLS_REJECT_UNAUTHORIZED says.
      rejectUnauthorized: true,
    });
    secure.on("error", () => {}).on("close", () => socket.destroy());
    try {
      await once(secure, "secureConnect", { signal: AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS) });
      return secure;
    } catch (error) {
      secure.destroy();
      const cure = secure.authorizationError
        ? "; if a company's own root signs it, pass that with --ca-file"
        : "";
      const note = `the proxy could not verify ${host} (${codeOf(error)})${cure}`;
      this.exit.witness.onNote?.(note);
      throw new Denial(502, note);
    }
  }
}
