import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { Denial } from "./denial.js";
import type { Exit } from "./exit.js";
import { forward, forwardUpgrade, type Route } from "./forward.js";
import { hasBody, headersOf, headOf } from "./headers.js";

/** Node reads requests as fast as they come, however many wait behind one that has no answer yet. */
const MOST_WAITING = 2048;

/** Judges the requests of one connection, one at a time. It throws a Denial to refuse. */
export interface Router {
  route(request: IncomingMessage): Route | Promise<Route>;
  /** Takes the connection over, for a CONNECT. */
  tunnel?(authority: string): Promise<void>;
  close(): void;
}

interface Client {
  readonly router: Router;
  /** Resolves when each of its requests so far has had its answer. */
  answered: Promise<unknown>;
}

/** The HTTP server that a guest speaks to, in the clear or decrypted. It listens nowhere. */
export class Front {
  readonly #server = createServer({
    // An upload, or a pause between requests, may take as long as the sandbox lives.
    requestTimeout: 0,
    keepAliveTimeout: 0,
    // Each router judges or replaces it.
    requireHostHeader: false,
    insecureHTTPParser: false,
  });
  readonly #clients = new WeakMap<Duplex, Client>();
  #waiting = 0;

  constructor(private readonly exit: Exit) {
    // Node would obey a Content-Length past its limit, and yet hide it. The head's size has a limit.
    this.#server.maxHeadersCount = 0;
    // Clients such as nc close their side once the request is sent, and still expect the reply.
    Object.assign(this.#server, { httpAllowHalfOpen: true });
    this.#server
      .on("request", this.#onRequest)
      .on("checkContinue", this.#onRequest)
      .on("upgrade", this.#onHandover)
      .on("connect", this.#onHandover);
  }

  serve(guest: Duplex, router: Router): void {
    this.#clients.set(guest, { router, answered: Promise.resolve() });
    guest.on("error", () => {}).once("close", router.close);
    this.#server.emit("connection", guest);
  }

  readonly #onRequest = (request: IncomingMessage, response: ServerResponse): void => {
    const guest = request.socket;
    this.#inTurn(guest, async (router) => {
      // A response that Node has not given the connection yet is not told of its close.
      const isOver = new Promise<void>((resolve) => {
        guest.once("close", resolve);
        response.once("close", () => guest.off("close", resolve) && resolve());
      });
      try {
        const route = await router.route(request);
        if (guest.writable) await forward(this.exit, route, request, response);
      } catch (error) {
        Denial.from(error).answer(response);
      }
      await isOver;
    });
  };

  /** For a CONNECT or an upgrade, after which Node reads no further. */
  readonly #onHandover = (request: IncomingMessage, guest: Duplex, rest: Buffer): void => {
    // Node leaves these on a stream that is no socket, and would add more with each declined upgrade.
    guest.removeAllListeners("pause").removeAllListeners("resume").unshift(rest);
    this.#inTurn(guest, (router) =>
      this.#handOver(router, request, guest).catch((error) => Denial.from(error).answerRaw(guest)),
    );
  };

  async #handOver(router: Router, request: IncomingMessage, guest: Duplex): Promise<void> {
    const { method, url = "", httpVersion } = request;
    if (method === "CONNECT") {
      if (!router.tunnel) throw new Denial(400, "this is no proxy");
      router.close();
      return router.tunnel(url);
    }
    const route = await router.route(request);
    if (!guest.writable) return;
    const { upgrade = [], ...others } = headersOf(request);
    // Java asks for HTTP/2 with each request, and after that switch, requests could name any host.
    if (!hasBody(request) && !/h2c/i.test(upgrade.join()))
      return forwardUpgrade(this.exit, route, request);
    // The request is read again, as a plain one.
    guest.unshift(headOf(`${method} ${url} HTTP/${httpVersion}`, others));
    this.#server.emit("connection", guest.resume());
  }

  /** So no request reaches a host after one that ended the connection, with nobody to hear its reply. */
  #inTurn(guest: Duplex, answer: (router: Router) => Promise<void>): void {
    const client = this.#clients.get(guest);
    if (!client || guest.destroyed) return;
    if (this.#waiting >= MOST_WAITING) {
      this.exit.witness.onNote?.(
        `the proxy closed a connection, since ${MOST_WAITING} pipelined requests were waiting; have the command send fewer at once`,
      );
      return void guest.destroy();
    }
    this.#waiting++;
    client.answered = client.answered
      .then(() => {
        this.#waiting--;
        return guest.writable ? answer(client.router) : undefined;
      })
      .catch(() => guest.destroy());
  }
}
