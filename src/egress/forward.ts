import {
  type ClientRequest,
  type IncomingMessage,
  type ServerResponse,
  request as send,
} from "node:http";
import { type Duplex, finished, pipeline } from "node:stream";
import { splice } from "./channels.js";
import { Denial } from "./denial.js";
import type { Exit } from "./exit.js";
import { endToEnd, type Headers, hasBody, headersOf, headOf, statusLine } from "./headers.js";
import type { Line } from "./line.js";

const LARGEST_REPLY_HEAD = 2 ** 16;
/** A client that means to wait closes its side with its request, and not once the reply has begun. */
const LEFT_MID_REPLY_MS = 1000;
/** Writing it sends the headers. `flushHeaders` would encode their bytes a second time. */
const NOTHING = Buffer.alloc(0);

const NO_REPLY = new Denial(502, "the host gave no valid reply");
const NO_LOGIN = new Denial(502, "this machine's own proxy wants a user and password in its URL");

/** Where one request goes, and what is changed in it. */
export interface Route {
  readonly line: Line;
  readonly path: string;
  /** They replace the guest's. */
  readonly headers: Headers;
  readonly onUnauthorized?: () => void;
}

/** Passes a request on, and streams its reply back. It follows no redirect. */
export async function forward(
  exit: Exit,
  route: Route,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const onward = start(exit, route, request, framingOf(request));
  // A host may answer before it has read the body. What is left of that is dropped.
  onward.once("close", () => request.unpipe(onward).resume());
  if (request.headers.expect && request.httpVersion === "1.1")
    onward.once("continue", () => response.writeContinue());
  if (hasBody(request)) onward.write(NOTHING);
  request.pipe(onward);

  const reply = await replyTo(exit, onward).catch((error) => {
    // The host closed an idle connection just then. Clients know to try again when theirs does so.
    if (error === NO_REPLY && onward.reusedSocket) response.destroy();
    throw error;
  });
  if (reply.statusCode === 401) route.onUnauthorized?.();
  response.writeHead(reply.statusCode ?? 502, endToEnd(reply));
  // Otherwise they go in one write with the part of the body that came with them.
  if (reply.readableLength === 0) response.write(NOTHING);
  pipeline(reply, response, () => onward.writableFinished || onward.destroy());
}

/** Passes on a request to switch protocols, as for a WebSocket, and then all that follows it. */
export async function forwardUpgrade(
  exit: Exit,
  route: Route,
  request: IncomingMessage,
): Promise<void> {
  const guest: Duplex = request.socket;
  const asked = { connection: "upgrade", upgrade: request.headers.upgrade };
  const onward = start(exit, route, request, asked).end();
  const switched = new Promise<undefined>((resolve) => {
    onward.once("upgrade", (reply, socket, early) => {
      guest.write(Buffer.concat([headOf(statusLine(101), headersOf(reply)), early]));
      splice(guest, socket);
      finished(guest, { writable: false }, () => exit.suspectAbandoned(socket));
      resolve(undefined);
    });
  });
  const refusal = await Promise.race([switched, replyTo(exit, onward)]);
  if (!refusal) return;
  const headers = { ...endToEnd(refusal), connection: "close" };
  guest.write(headOf(statusLine(refusal.statusCode ?? 502), headers));
  // Nothing more that the guest sends on this connection would be judged.
  pipeline(refusal, guest.resume(), () => guest.destroy());
}

/** The host must see the body end where the proxy does, or the rest is a request that nobody judged. */
function framingOf(request: IncomingMessage): Headers {
  const coding = request.headers["transfer-encoding"]?.toLowerCase();
  if (coding !== undefined && coding !== "chunked")
    throw new Denial(400, "the only Transfer-Encoding that is passed on is chunked");
  const mayGoUnread = hasBody(request) && !/^(?:POST|PUT|PATCH)$/.test(request.method ?? "");
  return {
    ...(coding && { "transfer-encoding": coding }),
    ...(mayGoUnread && { connection: "close" }),
  };
}

/** Begins the request to the host, and watches whether the guest stays for its reply. */
function start(exit: Exit, { line, path, headers }: Route, request: IncomingMessage, own: Headers) {
  const guest = request.socket;
  const onward = send({
    agent: line,
    method: request.method,
    path,
    headers: { ...endToEnd(request), ...headers, ...own },
    maxHeaderSize: LARGEST_REPLY_HEAD,
    insecureHTTPParser: false,
  });
  onward.maxHeadersCount = 0;
  let patienceMs: number | undefined;
  onward.once("response", () => (patienceMs = LEFT_MID_REPLY_MS));
  onward.once("socket", (socket) => {
    const onEnd = () => exit.suspectAbandoned(socket, patienceMs);
    onward.once("close", finished(guest, { writable: false }, onEnd));
  });
  return onward;
}

function replyTo(exit: Exit, onward: ClientRequest): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    onward.on("error", (error) => reject(error instanceof Denial ? error : NO_REPLY));
    onward.once("close", () => reject(NO_REPLY));
    onward.once("response", (reply) => {
      const { statusCode = 0 } = reply;
      if (statusCode >= 200 && statusCode !== 407) return resolve(reply);
      // Passed on, a 407 would ask the guest for a login that only this machine can give.
      if (statusCode === 407) exit.witness.onNote?.(NO_LOGIN.message);
      reject(statusCode === 407 ? NO_LOGIN : NO_REPLY);
      onward.destroy();
    });
  });
}
