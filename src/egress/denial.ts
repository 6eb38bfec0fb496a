import { type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { codeOf, messageOf, SandpactError } from "../finding/error.js";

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
    if (response.headersSent) response.destroy();
    else response.writeHead(this.status, this.#headers).end(this.#body);
  }

  /** For a connection that Node's server has handed over. */
  answerRaw(guest: Duplex): void {
    const head = headOf(this.status, this.#headers);
    guest.resume().end(head + this.#body, () => guest.destroy());
  }

  get #body(): string {
    return `sandpact: ${this.message}\n`;
  }

  get #headers(): Record<string, string> {
    const length = String(Buffer.byteLength(this.#body));
    return { "content-type": "text/plain", "content-length": length, connection: "close" };
  }
}

type Headers = NodeJS.Dict<string | string[]>;

export const headerLines = (headers: Headers): string =>
  Object.entries(headers)
    .flatMap(([name, values = []]) => [values].flat().map((value) => `${name}: ${value}\r\n`))
    .join("");

export const headOf = (status: number, headers: Headers): string =>
  `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headerLines(headers)}\r\n`;
