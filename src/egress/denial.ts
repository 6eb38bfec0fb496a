import type { ServerResponse } from "node:http";
import { type Duplex, finished } from "node:stream";
import { codeOf, messageOf, SandpactError } from "../finding/error.js";
import { headOf, statusLine } from "./headers.js";

/** What the proxy itself says when it does not pass a request on. */
export class Denial extends Error {
  constructor(
    readonly status: 400 | 403 | 502 | 503,
    reason: string,
  ) {
    super(reason);
  }

  /** Any other failure is the host's. Only its code is told, since its text may quote a request. */
  static from(error: unknown): Denial {
    if (error instanceof Denial) return error;
    const cause = error instanceof SandpactError ? messageOf(error) : codeOf(error);
    return new Denial(502, `the host is allowed, but cannot be reached (${cause ?? "it failed"})`);
  }

  answer(response: ServerResponse): void {
    if (response.headersSent) return void response.destroy();
    response.writeHead(this.status, this.#headers).write(this.#body);
    // Many clients read nothing until they have sent all, and an earlier close would cost them the reason.
    finished(response.req.resume(), () => response.end());
  }

  /** For a connection that Node's server has handed over. */
  answerRaw(guest: Duplex): void {
    const head = headOf(statusLine(this.status), this.#headers);
    guest.resume().end(Buffer.concat([head, this.#body]), () => guest.destroy());
  }

  get #body(): Buffer {
    return Buffer.from(`sandpact: ${this.message}\n`);
  }

  get #headers(): Record<string, string> {
    const length = String(this.#body.length);
    return { "content-type": "text/plain", "content-length": length, connection: "close" };
  }
}
