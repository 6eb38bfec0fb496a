// The proxy that this machine itself must go through, as on a corporate network.

import { once } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { unescape as percentDecoded } from "node:querystring";
import { urlToHttpOptions } from "node:url";
import { getProxyForUrl } from "proxy-from-env";
import { codeOf, SandpactError } from "../finding/error.js";
import { withNodeExtras } from "./certificates.js";
import { authorityOf } from "./host-port.js";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Destination {
  readonly host: string;
  readonly port: number;
  /** Whether HTTPS_PROXY applies, and not HTTP_PROXY. By default, on any port but 80. */
  readonly tls?: boolean;
}

export interface Upstream {
  /** Without the user and password, so it can be shown. */
  readonly origin: string;
  /** The value of Proxy-Authorization. It is a secret, so it is behind a call that no log or JSON makes. */
  readonly authorization: () => string | undefined;
}

/** No proxy can reach this machine's own loopback. */
const LOOPBACK = /^(?:127\.[\d.]+|::1|localhost)$/;

export function destinationOf(address: string): Destination {
  const { protocol, hostname, port } = urlToHttpOptions(new URL(address));
  const tls = protocol === "https:";
  return { host: hostname ?? "", port: Number(port ?? (tls ? 443 : 80)), tls };
}

/** The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose, in either case. Undefined for none. */
export function upstreamFor(destination: Destination, env: Environment): Upstream | undefined {
  if (LOOPBACK.test(destination.host)) return undefined;
  const scheme = (destination.tls ?? destination.port !== 80) ? "https" : "http";
  const variable = (name: string) => (env[name] || env[name.toUpperCase()] || "").trim();
  const chosen = chooseProxy(`${scheme}://${authorityOf(destination)}`, {
    // As for curl and git, a proxy with no scheme speaks HTTP, and a name covers its subdomains.
    [`${scheme}_proxy`]: variable(`${scheme}_proxy`).replace(/^(?!$|\w+:\/\/)/, "http://"),
    no_proxy: variable("no_proxy").replace(/(?<![^,\s])\w[^,\s]*/g, "$&,.$&"),
  });
  if (!chosen) return undefined;
  const url = URL.canParse(chosen) ? new URL(chosen) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new SandpactError(
      "usage",
      `${scheme.toUpperCase()}_PROXY is not an http or https URL; write it as http://USER:PASSWORD@HOST:PORT, with any / ? or # in the password percent-encoded`,
    );
  }
  const { origin, username, password } = url;
  const login = `${percentDecoded(username)}:${percentDecoded(password)}`;
  return {
    origin,
    authorization: () =>
      login === ":" ? undefined : `Basic ${Buffer.from(login).toString("base64")}`,
  };
}

/** The library reads only `process.env`. It is synchronous, so nothing else sees the exchange. */
function chooseProxy(url: string, env: NodeJS.ProcessEnv): string {
  const own = process.env;
  process.env = env;
  try {
    return getProxyForUrl(url);
  } finally {
    process.env = own;
  }
}

/**
 * Opens a TCP connection, directly or through the proxy's CONNECT. The signal stops only the opening,
 * and the caller listens for the socket's errors.
 */
export async function openConnection(
  destination: Destination,
  upstream: Upstream | undefined,
  signal?: AbortSignal,
): Promise<Socket> {
  if (upstream) return tunnel(authorityOf(destination), upstream, signal);
  const { host, port } = destination;
  return opened(connect({ host, port, allowHalfOpen: true }), "connect", signal);
}

/** A connection to the proxy itself. */
export async function connectTo({ origin }: Upstream, signal?: AbortSignal): Promise<Socket> {
  const { host, port, tls } = destinationOf(origin);
  try {
    const socket = await openConnection({ host, port }, undefined, signal);
    return tls ? await secured(socket, host, signal) : socket;
  } catch (error) {
    throw unreachable(origin, error, signal);
  }
}

/** Speaks TLS over a connection, to a host that Node's own roots or these must vouch for. */
export async function secured(
  socket: Socket,
  host: string,
  signal?: AbortSignal,
  roots?: readonly string[],
): Promise<Socket> {
  socket.on("error", () => {});
  const tls = await import("node:tls");
  // TLS names no address.
  const servername = isIP(host) ? undefined : host;
  const ca = roots && [...tls.rootCertificates, ...withNodeExtras(roots)];
  return opened(tls.connect({ socket, host, servername, ca }), "secureConnect", signal);
}

async function opened(socket: Socket, event: string, signal?: AbortSignal): Promise<Socket> {
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

async function tunnel(
  authority: string,
  upstream: Upstream,
  signal?: AbortSignal,
): Promise<Socket> {
  const { origin } = upstream;
  const authorization = upstream.authorization();
  const toProxy = await connectTo(upstream, signal);
  const request = httpRequest({
    method: "CONNECT",
    path: authority,
    headers: { host: authority, ...(authorization && { "proxy-authorization": authorization }) },
    createConnection: () => toProxy,
  });
  const answered = once(request.end(), "connect", { signal }).catch((error) => {
    request.on("error", () => {}).destroy();
    throw unreachable(origin, error, signal);
  });
  const [{ statusCode = 0 }, socket, head] = (await answered) as [IncomingMessage, Socket, Buffer];
  if (statusCode < 200 || statusCode > 299) {
    socket.destroy();
    const hint = statusCode === 407 ? ", so its URL needs the right user and password" : "";
    throw new SandpactError(
      "provider",
      `the proxy ${origin} answered ${statusCode} for ${authority}${hint}`,
    );
  }
  if (head.length > 0) socket.unshift(head);
  return socket;
}

function unreachable(origin: string, error: unknown, signal?: AbortSignal): unknown {
  if (signal?.aborted) return signal.reason;
  return new SandpactError("provider", `the proxy ${origin} cannot be reached (${codeOf(error)})`);
}
