import { Agent } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { Denial } from "./denial.js";

/** The connection to a host that one connection of the guest's keeps from request to request. */
export class Line extends Agent {
  #socket?: Socket;
  #isClosed = false;

  /** `spare` is a connection that is open already, for the first request. */
  constructor(
    private readonly connect: () => Promise<Socket>,
    private spare?: Socket,
  ) {
    super({ keepAlive: true, maxSockets: 1 });
    // Only a socket that is read hears of the host's close.
    if (spare) this.#hold(spare).resume();
  }

  override createConnection(_: unknown, done?: (error: Error | null, socket: Duplex) => void) {
    const { spare } = this;
    this.spare = undefined;
    if (spare?.readable) return spare;
    this.connect().then(
      (socket) => done?.(null, this.#hold(socket)),
      (error) => done?.(Denial.from(error), undefined as never),
    );
    return undefined;
  }

  /** It also ends a connection that is still being opened. */
  close(): void {
    this.#isClosed = true;
    this.#socket?.destroy();
  }

  #hold(socket: Socket): Socket {
    // A host that has closed its side will answer no further request.
    socket.allowHalfOpen = false;
    this.#socket = socket;
    return this.#isClosed ? socket.destroy() : socket;
  }
}
