import {
  Agent,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type ServerResponse,
  request as send,
} from "node:http";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { splice } from "./channels.js";
import { Denial, headerLines, headOf } from "./denial.js";
import type { Exit } from "./exit.js";

const HOP_HEADERS = /^(?:connection|keep-alive|te|trailer|upgrade|proxy-.*)$/;

/** Where one request goes, and what is changed in it. */
export interface Route {
  readonly line: Line;
  readonly path: string;
  /** They replace the guest's. */
  readonly headers: OutgoingHttpHeaders;
}

/** The connection to a host that one connection of the guest's keeps from request to request. */
export class Line extends Agent {
  constructor(
    guest: Duplex,
    private readonly connect: () => Promise<Socket>,
  ) {
    super({ keepAlive: true, maxSockets: 1 });
    guest.setMaxListeners(0).once("close", () => this.destroy());
  }

  override createConnection(_: unknown, done?: (error: Error | null, socket: Duplex) => void) {
    this.connect().then(
      (socket) => done?.(null, socket),
      (error) => done?.(Denial.from(error), undefined as never),
    );
    return undefined;
  }

  /** Closes it once its requests have ended. */
  retire(): void {
    this.maxFreeSockets = 0;
    for (const socket of Object.values(this.freeSockets).flat()) socket?.destroy();
  }
}

/** Passes a request on, and streams its reply back. It follows no redirect. */
export function forward(
  exit: Exit,
  route: Route,
  request: IncomingMessage,
  response: ServerResponse,
): void {
  const guest = request.socket;
  const onward = start(route, request);
  const hangUp = () => onward.destroy();
  // A client that means to wait closes its side with its request, and not once the reply has begun.
  const onEnd = () => {
    if (response.headersSent) hangUp();
    else if (onward.socket) exit.suspectAbandoned(onward.socket);
  };
  // A response that waits behind another is not told that the guest has gone.
  guest.once("close", hangUp).once("end", onEnd);
  onward.once("close", () => guest.off("close", hangUp).off("end", onEnd));
  onward.once("socket", () => guest.readableEnded && onEnd());
  if (guest.destroyed) hangUp();

  let failure: unknown;
  let isAnswered = false;
  onward.on("error", (error) => (failure = error));
  onward.once("close", () => {
    if (isAnswered) return;
    // The host closed an idle connection just then. Clients know to try again when theirs does so.
    if (onward.reusedSocket) response.destroy();
    else (failure instanceof Denial ? failure : NO_REPLY).answer(response);
  });
  onward.once("response", (reply) => {
    const { statusCode = 0 } = reply;
    if (statusCode < 200) return hangUp();
    isAnswered = true;
    if (statusCode === 407) return NO_LOGIN.answer(response.once("close", hangUp));
    response.writeHead(statusCode, replyHeaders(reply)).flushHeaders();
    pipeline(reply, response, () => {});
  });
  request.pipe(onward);
}

/**
 * The head of an upgrade that is not passed on, as a plain request. Java asks for HTTP/2 with each
 * request, and after that switch, requests could name any host.
 */
export function declinedUpgrade({
  method,
  url,
  headers,
  headersDistinct,
}: IncomingMessage): Buffer | undefined {
  const hasBody = Number(headers["content-length"]) > 0 || "transfer-encoding" in headers;
  if (!hasBody && !/h2c/i.test(headers.upgrade ?? "")) return undefined;
  const { upgrade: _, ...others } = headersDistinct;
  return Buffer.from(`${method} ${url} HTTP/1.1\r\n${headerLines(others)}\r\n`, "latin1");
}

/** Passes on a request to switch protocols, as for a WebSocket, and then all that follows it. */
export function forwardUpgrade(
  route: Route,
  request: IncomingMessage,
  guest: Duplex,
  head: Buffer,
): void {
  const headers = { ...route.headers, connection: "upgrade", upgrade: request.headers.upgrade };
  const onward = start({ ...route, headers }, request).end();
  guest.once("close", () => onward.destroy());
  onward.on("error", (error) => (error instanceof Denial ? error : NO_REPLY).answerRaw(guest));
  onward.once("upgrade", (reply, socket, early) => {
    guest.write(headOf(101, reply.headersDistinct), "latin1");
    guest.write(early);
    socket.write(head);
    splice(guest, socket);
  });
  onward.once("response", (reply) => {
    const { statusCode = 502 } = reply;
    guest.write(headOf(statusCode, { ...replyHeaders(reply), connection: "close" }), "latin1");
    pipeline(reply, guest.resume(), () => guest.destroy());
  });
}

const NO_REPLY = new Denial(502, "the host gave no valid reply");
const NO_LOGIN = new Denial(502, "the host machine's own proxy wants a user and password");

function start({ line, path, headers }: Route, request: IncomingMessage) {
  const { method } = request;
  return send({ agent: line, method, path, headers: { ...endToEnd(request), ...headers } });
}

/** Node frames the body afresh, in a way that the guest's HTTP version allows. */
function replyHeaders(reply: IncomingMessage): NodeJS.Dict<string[]> {
  const { "transfer-encoding": _, ...headers } = endToEnd(reply);
  return headers;
}

function endToEnd({ headersDistinct }: IncomingMessage): NodeJS.Dict<string[]> {
  return Object.fromEntries(
    Object.entries(headersDistinct).filter(([name]) => !HOP_HEADERS.test(name)),
  );
}
