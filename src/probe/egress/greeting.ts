import { randomBytes } from "node:crypto";
import { isIP } from "node:net";
import { authorityOf, bracketed } from "../../egress/host-port.js";

/** A server as a client would name it. */
export interface Site {
  readonly host: string;
  readonly port: number;
  /** By default, TLS is spoken on ports 443 and 8443 only. */
  readonly tls?: boolean;
  readonly path?: string;
}

const TLS_PORTS = [443, 8443];

/** Bytes that draw a reply from a server, and that show its name to a filter on the way. */
export function greeting(site: Site): Buffer {
  const { host, port, tls = TLS_PORTS.includes(port), path = "/" } = site;
  // With an empty line, a plain server refuses the hello at once, and does not wait for more.
  if (tls)
    return Buffer.concat([
      clientHello(host),
      Buffer.from(TLS_PORTS.includes(port) ? "" : "\r\n\r\n"),
    ]);
  const name = port === 80 ? bracketed(host) : authorityOf(site);
  return Buffer.from(
    `GET ${path} HTTP/1.1\r\nHost: ${name}\r\nUser-Agent: sandpact\r\nConnection: close\r\n\r\n`,
  );
}

/**
 * The ways to greet a site that must answer. A port such as 4873 does not tell whether it speaks TLS,
 * and a server that does may hang up on anything else without a word.
 */
export function waysToGreet(site: Site): [Site, ...Site[]] {
  const isKnown = site.tls !== undefined || site.port === 80 || TLS_PORTS.includes(site.port);
  return isKnown ? [site] : [site, { ...site, tls: true }];
}

/** What the first bytes from a server are. */
export function describeReply(reply: string): string {
  const status = /^HTTP\/1\.\d (\d{3})/.exec(reply)?.[1];
  if (status) return `HTTP ${status}`;
  return ["\x15\x03", "\x16\x03"].includes(reply.slice(0, 2)) ? "TLS" : "a banner";
}

const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");

function sized(lengthBytes: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const length = Buffer.alloc(lengthBytes);
  length.writeUIntBE(body.length, 0, lengthBytes);
  return Buffer.concat([length, body]);
}

/** A TLS 1.2 ClientHello (RFC 5246, 7.4.1.2), since a guest may have no TLS client at all. */
function clientHello(host: string): Buffer {
  const serverName = [hex("0000"), sized(2, sized(2, hex("00"), sized(2, Buffer.from(host))))];
  const groups = [hex("000a"), sized(2, sized(2, hex("001d 0017 0018")))];
  const signatures = [hex("000d"), sized(2, sized(2, hex("0403 0503 0804 0401 0501")))];
  const [version, noSession, noCompression] = [hex("0303"), hex("00"), hex("01 00")];
  const suites = sized(2, hex("c02b c02f c02c c030 cca9 cca8"));
  const extensions = sized(2, ...(isIP(host) ? [] : serverName), ...groups, ...signatures);
  const hello = sized(3, version, randomBytes(32), noSession, suites, noCompression, extensions);
  return Buffer.concat([hex("16 0301"), sized(2, hex("01"), hello)]);
}
