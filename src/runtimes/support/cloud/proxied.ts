// Leads each kind of HTTP client to a provider through this machine's proxy, where that applies,
// and has it trust the roots of `--ca-file`.
import { Agent } from "node:http";
import type { Socket } from "node:net";
import type { Dispatcher } from "undici";
import {
  destinationOf,
  type Environment,
  openConnection,
  secured,
  upstreamFor,
} from "../../../egress/upstream.js";
import { messageOf } from "../../../finding/error.js";
import type { Machine } from "../../driver.js";

const CONNECT_TIMEOUT_MS = 10_000;

type Connected = (...outcome: [error: null, socket: Socket] | [error: Error, socket: null]) => void;

/** Says what is wrong with the proxy that an address would go through, if anything. */
export function proxyLacks(address: string, env: Environment): string[] {
  try {
    if (URL.canParse(address)) connectorFor(address, { env });
    return [];
  } catch (error) {
    return [messageOf(error)];
  }
}

/** Node's `fetch`, which by itself heeds no proxy. */
export function fetchFor(machine: Machine): typeof fetch {
  const direct = globalThis.fetch;
  const dispatchers = new Map<string, Dispatcher>();
  return async (url, init) => {
    const { origin } = new URL(String(url));
    const connect = connectorFor(origin, machine);
    if (!connect) return direct(url, init);
    const undici = await import("undici");
    const dispatcher = dispatchers.get(origin) ?? new undici.Agent({ connect });
    dispatchers.set(origin, dispatcher);
    return direct(url, { ...init, dispatcher: dispatcher as never });
  };
}

/** For a client that is built on `node:http`. Undefined if Node's own agent will do. */
export function agentFor(address: string, machine: Machine): Agent | undefined {
  const connect = connectorFor(address, machine);
  if (!connect) return undefined;
  const { tls } = destinationOf(address);
  return Object.assign(new Agent({ keepAlive: true }), {
    protocol: tls ? "https:" : "http:",
    defaultPort: tls ? 443 : 80,
    createConnection: connect,
  });
}

function connectorFor(address: string, { env, roots }: Machine) {
  const destination = destinationOf(address);
  const upstream = upstreamFor(destination, env);
  if (!upstream && !(roots && destination.tls)) return undefined;
  const open = async (signal: AbortSignal) => {
    const socket = await openConnection(destination, upstream, signal);
    // An idle connection that the host has closed must not be used again.
    socket.allowHalfOpen = false;
    return destination.tls ? secured(socket, destination.host, signal, roots) : socket;
  };
  return (_options: unknown, done: Connected): undefined => {
    open(AbortSignal.timeout(CONNECT_TIMEOUT_MS)).then(
      (socket) => done(null, socket),
      (error) => done(error, null),
    );
  };
}
