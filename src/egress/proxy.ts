import { once } from "node:events";
import {
  createServer,
  type IncomingMessage,
  request as requestUpstream,
  type ServerResponse,
  STATUS_CODES,
} from "node:http";
import { connect, isIPv6, type Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import type { Target } from "../envelope/target.js";
import { codeOf, messageOf } from "../finding/error.js";
import { splice } from "./channels.js";
import { type Admission, type Connection, ProxyPolicy, type Refusal } from "./policy.js";

/** Hears each decision, before the guest does. */
type OnConnection = (connection: Connection) => void;

/** The guest must not be able to use up this process's file descriptors. */
const MOST_CONNECTIONS = 512;
const CONNECT_TIMEOUT_MS = 10_000;
const FALLBACK_TIMEOUT_MS = 2_000;

const HOP_HEADERS = ["connection", "keep-alive", "te", "trailer", "upgrade"];
const PROXY_HEADERS = ["proxy-authenticate", "proxy-authorization", "proxy-connection"];

/** What the proxy itself says when it does not pass a request on. */
class Denial {
  constructor(
    readonly status: 400 | 403 | 502 | 503,
    readonly reason: string,
  ) {}

  get body(): string {
    return `sandpact: ${this.reason}\n`;
  }

  get headers(): Record<string, string> {
    const length = String(Buffer.byteLength(this.body));
    return { "content-type": "text/plain", "content-length": length, connection: "close" };
  }
}

/** An HTTP proxy that lets through only what `targets` grant. It listens nowhere. */
export class EgressProxy {
  readonly #exit: Exit;
  // An upload may take as long as the sandbox lives, and the Host header is replaced anyway.
  readonly #server = createServer({ requestTimeout: 0, requireHostHeader: false });

  constructor(targets: readonly Target[], onConnection?: OnConnection) {
    const exit = new Exit(new ProxyPolicy(targets), onConnection);
    this.#exit = exit;
    // Clients such as nc close their side once the request is sent, and still expect the reply.
    Object.assign(this.#server, { httpAllowHalfOpen: true });
    this.#server.on("connect", (request, guest, head) => {
      tunnel(exit, request, guest, head).catch(() => guest.destroy());
    });
    this.#server.on("request", (request, response) => {
      forward(exit, request, response).catch(() => response.destroy());
    });
  }

  /** Serves one connection of the guest's. */
  readonly accept = (guest: Duplex): void => {
    this.#server.emit(
      "connection",
      guest.on("error", () => {}),
    );
  };

  /** Ends every connection to the outside. Safe to call twice. */
  close(): void {
    this.#exit.close();
  }
}

/** The one place where connections to the outside are opened. */
class Exit {
  readonly #sockets = new Set<Socket>();
  #isClosed = false;

  constructor(
    private readonly policy: ProxyPolicy,
    private readonly onConnection?: OnConnection,
  ) {}

  async open(
    authority: string,
    defaultPort?: number,
  ): Promise<Denial | (Admission & { socket: Socket })> {
    try {
      const decision = await this.policy.judge(authority, defaultPort);
      if ("reason" in decision) return this.#refuse(decision);
      this.onConnection?.({ host: decision.host, port: decision.port });
      if (this.#sockets.size >= MOST_CONNECTIONS) return new Denial(503, "too many connections");
      return { ...decision, socket: await this.#dial(decision) };
    } catch (error) {
      return new Denial(502, `the host is allowed, but cannot be reached (${causeOf(error)})`);
    }
  }

  #own(socket: Socket): Socket {
    this.#sockets.add(socket);
    // Either peer may reset at any time. What depends on a socket watches for its close.
    return socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket));
  }

  close(): void {
    this.#isClosed = true;
    for (const socket of this.#sockets) socket.destroy(new Error("closed"));
  }

  #refuse(refusal: Refusal): Denial {
    const { host, port, reason } = refusal;
    this.onConnection?.(refusal);
    return new Denial(
      403,
      reason === "not-granted"
        ? `the template does not allow ${host} on port ${port}`
        : `${host} resolves to a non-public address that the template does not allow`,
    );
  }

  async #dial(admission: Admission): Promise<Socket> {
    const [host, ...others] = admission.addresses;
    if (this.#isClosed) throw new Error("closed");
    const { port } = admission;
    const timeout = others.length > 0 ? FALLBACK_TIMEOUT_MS : CONNECT_TIMEOUT_MS;
    const socket = this.#own(connect({ host, port, timeout, allowHalfOpen: true, noDelay: true }));
    socket.on("timeout", () => socket.destroy(new Error("ETIMEDOUT")));
    try {
      await once(socket, "connect");
      return socket.setTimeout(0);
    } catch (error) {
      if (others.length === 0) throw error;
      return this.#dial({ ...admission, addresses: others });
    }
  }
}

async function tunnel(exit: Exit, request: IncomingMessage, guest: Duplex, head: Buffer) {
  const opened = await exit.open(request.url ?? "");
  if (opened instanceof Denial) {
    const { status, headers, body } = opened;
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    const reply = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join("")}\r\n${body}`;
    guest.resume().end(reply, () => guest.destroy());
    return;
  }
  const { socket } = opened;
  if (guest.destroyed) return void socket.destroy();
  guest.write("HTTP/1.1 200 Connection Established\r\n\r\n");
  socket.write(head);
  splice(guest, socket);
}

async function forward(exit: Exit, request: IncomingMessage, response: ServerResponse) {
  const deny = ({ status, headers, body }: Denial) =>
    void response.writeHead(status, headers).end(body);
  // Not `new URL`, which would turn an odd spelling of an address into a usual one.
  const [, authority, path] = /^http:\/\/([^/?#]*)\/?([^#]*)/i.exec(request.url ?? "") ?? [];
  if (authority === undefined) return deny(new Denial(400, "send CONNECT, or a full http:// URL"));
  const opened = await exit.open(authority, 80);
  if (opened instanceof Denial) return deny(opened);

  const { host, port, socket } = opened;
  const guest = request.socket;
  const hangUp = () => socket.destroy();
  if (guest.destroyed) return void hangUp();
  // A response that waits behind another is not told that the guest has gone.
  guest.setMaxListeners(0).once("close", hangUp);
  response.once("close", () => {
    guest.off("close", hangUp);
    hangUp();
  });
  const upstream = requestUpstream({
    createConnection: () => socket,
    method: request.method,
    path: `/${path}`,
    headers: {
      ...endToEndHeaders(request),
      // The guest's own Host could name another site that is served from the same address.
      host: `${isIPv6(host) ? `[${host}]` : host}${port === 80 ? "" : `:${port}`}`,
    },
  });
  request.pipe(upstream);
  const reply = await new Promise<IncomingMessage | undefined>((resolve) => {
    upstream.on("response", resolve);
    for (const event of ["error", "close"]) upstream.on(event, () => resolve(undefined));
  });
  if (!reply?.statusCode || reply.statusCode < 200)
    return deny(new Denial(502, "the host gave no valid reply"));
  // Node frames the body afresh, in a way that the guest's HTTP version allows.
  const { "transfer-encoding": _, ...headers } = endToEndHeaders(reply);
  response.writeHead(reply.statusCode, headers);
  pipeline(reply, response, () => {});
}

function endToEndHeaders({ headersDistinct }: IncomingMessage): NodeJS.Dict<string[]> {
  return Object.fromEntries(
    Object.entries(headersDistinct).filter(
      ([name]) => !HOP_HEADERS.includes(name) && !PROXY_HEADERS.includes(name),
    ),
  );
}

function causeOf(error: unknown): string {
  return codeOf(error) ?? messageOf(error);
}
