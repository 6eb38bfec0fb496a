import { createServer, type IncomingMessage } from "node:http";
import { isIPv6 } from "node:net";
import type { Duplex } from "node:stream";
import type { Site } from "../envelope/request.js";
import type { Broker } from "./broker.js";
import { decrypts, type Egress } from "./brokered.js";
import { Denial } from "./denial.js";
import { Exit, type Witness } from "./exit.js";
import { declinedUpgrade, forward, forwardUpgrade, Line, type Route } from "./forward.js";
import { type Admission, ProxyPolicy } from "./policy.js";
import { tunnel } from "./tunnel.js";
import type { Environment } from "./upstream.js";

export interface ProxyOptions extends Witness {
  /** May name a proxy that this machine must go through. */
  readonly env: Environment;
  /** More roots to verify a decrypted host by, in PEM. */
  readonly roots?: readonly string[];
}

/** Judges a request of one connection, and throws a Denial to refuse it. */
type Router = (request: IncomingMessage) => Route | Promise<Route>;

/** An HTTP proxy that lets through only what a spec grants. It listens nowhere. */
export class EgressProxy {
  // An upload may take as long as the sandbox lives, and the Host header is judged or replaced anyway.
  readonly #server = createServer({ requestTimeout: 0, requireHostHeader: false });
  readonly #routers = new WeakMap<Duplex, Router>();
  /** The connections that speak to a proxy, and so may ask for a tunnel. */
  readonly #clients = new WeakSet<Duplex>();

  static async start(spec: Egress, options: ProxyOptions): Promise<EgressProxy> {
    const exit = new Exit(new ProxyPolicy(spec, options.env), options);
    if (!decrypts(spec)) return new EgressProxy(exit);
    const [{ Broker }, { createAuthority }] = await Promise.all([
      import("./broker.js"),
      import("./authority.js"),
    ]);
    const authority = await createAuthority();
    const broker = new Broker(exit, spec, authority, options.roots ?? []);
    return new EgressProxy(exit, broker, authority.certificate);
  }

  private constructor(
    private readonly exit: Exit,
    private readonly broker?: Broker,
    /** What the guest must trust, if any host is decrypted. */
    readonly certificate?: string,
  ) {
    // Clients such as nc close their side once the request is sent, and still expect the reply.
    Object.assign(this.#server, { httpAllowHalfOpen: true });
    this.#server.on("request", (request, response) => {
      this.#route(request)
        .then((route) => forward(exit, route, request, response))
        .catch((error) => Denial.from(error).answer(response));
    });
    this.#server.on("upgrade", (request, guest, head) => {
      this.#route(request)
        .then((route) => {
          const plain = declinedUpgrade(request);
          if (!plain) return forwardUpgrade(route, request, guest, head);
          guest.unshift(Buffer.concat([plain, head]));
          this.#server.emit("connection", guest.resume());
        })
        .catch((error) => Denial.from(error).answerRaw(guest));
    });
    this.#server.on("connect", ({ url = "" }, guest, head) => {
      if (!this.#clients.has(guest)) return new Denial(400, "this is no proxy").answerRaw(guest);
      guest.unshift(head);
      this.#tunnel(url, guest, "HTTP/1.1 200 Connection Established\r\n\r\n").catch((error) =>
        Denial.from(error).answerRaw(guest),
      );
    });
  }

  /** Serves a client that knows that it speaks to a proxy. */
  readonly accept = (guest: Duplex): void => {
    this.#clients.add(guest);
    this.#serve(guest, this.#plainRouter(guest));
  };

  /** Serves a client that takes itself to be connected to that host. */
  acceptFor({ host, port }: Site, guest: Duplex): void {
    const authority = `${host}:${port}`;
    if (port === 80) this.#serve(guest, this.#plainRouter(guest, authority));
    else
      this.#tunnel(
        authority,
        guest.on("error", () => {}),
      ).catch(() => guest.destroy());
  }

  /** Sets the values that later requests to brokered hosts carry. */
  useSecrets(values: Readonly<Record<string, string>>): void {
    this.broker?.useSecrets(values);
  }

  /** Ends every connection to the outside. Safe to call twice. */
  close(): void {
    this.exit.close();
  }

  #serve(guest: Duplex, router: Router): void {
    this.#routers.set(guest, router);
    this.#server.emit(
      "connection",
      guest.on("error", () => {}),
    );
  }

  async #route(request: IncomingMessage): Promise<Route> {
    const router = this.#routers.get(request.socket);
    if (!router) throw new Denial(400, "the connection is closed");
    return router(request);
  }

  async #tunnel(authority: string, guest: Duplex, greeting?: string): Promise<void> {
    const admission = await this.exit.admit(authority);
    const way = (await this.broker?.prepare(admission)) ?? (await this.exit.dial(admission));
    if (greeting) guest.write(greeting);
    if (typeof way === "function") {
      const { decrypted, route } = way(guest);
      if (guest.destroyed) decrypted.destroy();
      else this.#serve(decrypted, route);
    } else if (guest.destroyed) way.destroy();
    else tunnel(this.exit, admission, guest, way);
  }

  #plainRouter(guest: Duplex, fixed?: string): Router {
    let last: { authority: string; admitted: Promise<Admission>; line: Line } | undefined;
    return async ({ url = "", method }) => {
      // Not `new URL`, which would turn an odd spelling of an address into a usual one.
      const [, written, rest] = /^(?:http:\/\/([^/?#]*)\/?|\/)([^#]*)/i.exec(url) ?? [];
      const authority = written ?? fixed;
      if (authority === undefined || rest === undefined)
        throw new Denial(400, "send CONNECT, or a full http:// URL");
      if (last?.authority !== authority) {
        last?.line.retire();
        const admitted = this.exit.admit(authority, true);
        const line = new Line(guest, async () => this.exit.dial(await admitted, true));
        last = { authority, admitted, line };
      }
      const { line, admitted } = last;
      return { line, ...plainRequest(await admitted, rest, method) };
    };
  }
}

function plainRequest({ host: name, port, upstream }: Admission, rest: string, method?: string) {
  // The guest's own Host could name another site that is served from the same address.
  const host = `${isIPv6(name) ? `[${name}]` : name}${port === 80 ? "" : `:${port}`}`;
  if (!upstream) return { path: `/${rest}`, headers: { host } };
  const login = upstream.authorization();
  if (login && method === "TRACE") throw new Denial(403, "TRACE could reveal a proxy's password");
  const headers = { host, ...(login && { "proxy-authorization": login }) };
  return { path: `http://${host}/${rest}`, headers };
}
