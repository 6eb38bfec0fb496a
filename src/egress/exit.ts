import type { Socket } from "node:net";
import { SandpactError } from "../finding/error.js";
import { Denial } from "./denial.js";
import {
  type Admission,
  type Connection,
  type ProxyPolicy,
  type Refusal,
  readAuthority,
} from "./policy.js";
import { connectTo, openConnection } from "./upstream.js";

/** The guest must not be able to use up this process's file descriptors. */
export const MOST_CONNECTIONS = 512;
const CONNECT_TIMEOUT_MS = 10_000;
const FALLBACK_TIMEOUT_MS = 2000;
/** How long a host may be silent once the guest has closed its side, and so may be gone. */
const HALF_CLOSED_MS = 60_000;

/** More of an allowed connection: the addresses behind its host, or a request that its rules allow. */
export interface Use extends Omit<Connection, "reason" | "detail"> {
  readonly addresses?: readonly string[];
  readonly method?: string;
  readonly path?: string;
}

export interface Witness {
  readonly onUse?: (use: Use) => void;
  /** Hears each decision, before the guest does. */
  readonly onConnection?: (connection: Connection) => void;
  /** Hears what the user should know, though nothing was refused. It may hear the same again. */
  readonly onNote?: (note: string) => void;
  /** Hears why an allowed host could not be used, where the cure is outside the sandbox. */
  readonly onObstacle?: (host: string, obstacle: string) => void;
}

const REFUSED: Record<Refusal["reason"], (refusal: Refusal) => string> = {
  "not-granted": ({ host, port }) => `the template does not allow ${host} on port ${port}`,
  "non-public-address": ({ host }) =>
    `${host} resolves to a non-public address that the template does not allow`,
  "ruled-address": ({ host }) => `${host} is an address of a host in allowedRequests; use its name`,
  "other-name": ({ host, detail }) => `a connection to ${host} may not name ${detail}`,
  request: ({ host, detail }) => `the allowedRequests of ${host} refuse ${detail}`,
};

/** The one place where connections to the outside are judged and opened. It throws a Denial to refuse. */
export class Exit {
  readonly #sockets = new Set<Socket>();
  /** Oldest first. */
  readonly #halfClosed = new Set<Socket>();
  readonly #closing = new AbortController();
  #opening = 0;

  constructor(
    readonly policy: ProxyPolicy,
    readonly witness: Witness,
  ) {}

  async admit(authority: string, isPlain = false): Promise<Admission> {
    const decision = await this.policy.judge(authority, isPlain).catch((error) => {
      // This machine's proxy variables are wrong, which no guest can mend.
      const { host } = readAuthority(authority, 0);
      throw error instanceof SandpactError ? this.note(host, Denial.from(error)) : error;
    });
    if ("reason" in decision) throw this.refuse(decision);
    if (!this.policy.isRuled(decision)) this.count(decision);
    return decision;
  }

  /** Tells of an allowed connection. One to a host with rules is that only once they allow a request. */
  count({ host, port, addresses }: Admission): void {
    this.witness.onConnection?.({ host, port });
    this.witness.onUse?.({ host, port, addresses });
  }

  /** `why` is for the guest alone. */
  refuse(refusal: Refusal, why?: string): Denial {
    this.witness.onConnection?.(refusal);
    return new Denial(403, REFUSED[refusal.reason](refusal) + (why ? `: ${why}` : ""));
  }

  /** Tells the user too, of a failure whose cure is outside the sandbox. */
  note(host: string, denial: Denial): Denial {
    const { message } = denial;
    const note = message.includes(host) ? message : `${host}: ${message}`;
    this.witness.onObstacle?.(host, note);
    this.witness.onNote?.(note);
    return denial;
  }

  /** A connection to the host. For plain HTTP behind a proxy, it is one to that proxy. */
  async dial(admission: Admission, isPlain = false): Promise<Socket> {
    this.#makeRoom();
    this.#opening++;
    const socket = await this.#open(admission, isPlain).finally(() => this.#opening--);
    this.#sockets.add(socket.setNoDelay());
    // Either peer may reset at any time. What depends on a socket watches for its close.
    socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket));
    if (this.#closing.signal.aborted) socket.destroy();
    return socket;
  }

  /**
   * A client such as nc closes its side and waits for the reply, and one that has left looks the same.
   * So its connection to the host stays until that falls silent, or its place is needed.
   */
  suspectAbandoned(socket: Socket, patienceMs = HALF_CLOSED_MS): void {
    if (socket.destroyed || this.#halfClosed.has(socket)) return;
    this.#halfClosed.add(socket.setTimeout(patienceMs, () => socket.destroy()));
    socket.once("close", () => this.#halfClosed.delete(socket));
  }

  close(): void {
    this.#closing.abort();
    for (const socket of this.#sockets) socket.destroy();
  }

  #makeRoom(): void {
    if (this.#sockets.size + this.#opening < MOST_CONNECTIONS) return;
    const [oldest] = this.#halfClosed;
    if (oldest) return void this.#halfClosed.delete(oldest.destroy());
    this.witness.onNote?.(
      `the proxy answered 503 to connections beyond ${MOST_CONNECTIONS} at once; have the command open fewer`,
    );
    throw new Denial(503, `there are already ${MOST_CONNECTIONS} connections; try again`);
  }

  async #open(admission: Admission, isPlain: boolean): Promise<Socket> {
    const { host, port, upstream, addresses } = admission;
    const [address = host, ...others] = upstream ? [] : addresses;
    const timeout = AbortSignal.timeout(
      others.length > 0 ? FALLBACK_TIMEOUT_MS : CONNECT_TIMEOUT_MS,
    );
    const signal = AbortSignal.any([this.#closing.signal, timeout]);
    try {
      signal.throwIfAborted();
      // Many proxies refuse to tunnel to port 80.
      if (upstream && isPlain) return await connectTo(upstream, signal);
      return await openConnection({ host: address, port }, upstream, signal);
    } catch (error) {
      if (others.length > 0) return this.#open({ ...admission, addresses: others }, isPlain);
      const denial = Denial.from(timeout.aborted ? { code: "ETIMEDOUT" } : error);
      throw upstream ? this.note(host, denial) : denial;
    }
  }
}
