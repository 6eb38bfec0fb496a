import { isIP, type Socket } from "node:net";
import { type Duplex, finished } from "node:stream";
import type { Site } from "../envelope/request.js";
import { splice } from "./channels.js";
import type { Exit } from "./exit.js";
import { type Hello, readHello } from "./hello.js";
import { fitToShow, readAuthority } from "./policy.js";

/** A fatal `access_denied`, so that a client says more than that the connection was reset. */
const TLS_REFUSAL = Buffer.from([21, 3, 3, 0, 2, 2, 49]);
/** The hello is read afresh for each piece, so there may not be many. */
const MOST_PIECES = 1024;

/** Joins the guest to a host that is not decrypted, unless its TLS hello names another. */
export function tunnel(exit: Exit, site: Site, guest: Duplex, socket: Socket): void {
  const pieces: Buffer[] = [];
  function judge(piece?: Buffer) {
    if (piece) pieces.push(piece);
    const bytes = Buffer.concat(pieces);
    const hello = readHello(bytes);
    if (hello.kind === "incomplete" && piece && pieces.length < MOST_PIECES) return;
    guest.off("data", judge).off("end", judge);
    const detail = bytes.length > 0 ? otherName(exit, site, hello) : undefined;
    if (detail === undefined) {
      socket.write(bytes);
      guest.pipe(socket);
      return;
    }
    exit.refuse({ host: site.host, port: site.port, reason: "other-name", detail });
    guest.write(TLS_REFUSAL);
    socket.unpipe(guest).destroy();
  }
  // The host may be the one to speak first.
  splice(guest, socket);
  guest.unpipe(socket);
  guest.on("data", judge).on("end", judge).resume();
  finished(guest, { writable: false }, () => exit.suspectAbandoned(socket));
}

function otherName({ policy }: Exit, { host, port }: Site, hello: Hello): string | undefined {
  if (hello.kind === "not-tls") return undefined;
  if (hello.kind !== "hello") return "a host in a TLS hello that cannot be read";
  const other = hello.names.find((text) => {
    const { asked, host: name } = readAuthority(`${text}:${port}`, port);
    // A grant of an address covers every site there, but for one that has rules.
    return isIP(host) ? !asked || policy.isRuled({ host: name, port }) : name !== host;
  });
  return other === undefined ? undefined : fitToShow(other);
}
