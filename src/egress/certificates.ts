import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";

const BLOCK = /-----BEGIN (?:X509 )?CERTIFICATE-----([^-]*)(-----END )?/g;

/** Each certificate in PEM text, as DER, and where it starts. One that is cut short has no bytes. */
export function certificatesIn(text: string): { der: Buffer; offset: number }[] {
  return Array.from(text.matchAll(BLOCK), ({ 1: body = "", 2: end, index }) => ({
    der: Buffer.from(end ? body : "", "base64"),
    offset: index,
  }));
}

/** A Java key store (JKS) that trusts these, with the usual password, `changeit`. */
export function javaKeyStore(certificates: readonly Buffer[]): Buffer {
  const [MAGIC, VERSION, TRUSTED_ENTRY] = [0xfeedfeed, 2, 2];
  const number = (value: number, size = 4) =>
    Buffer.from(value.toString(16).padStart(2 * size, "0"), "hex");
  const text = (value: string) => [number(value.length, 2), Buffer.from(value)];
  const entries = certificates.flatMap((der, index) => [
    ...[number(TRUSTED_ENTRY), ...text(`root-${index}`), number(Date.now(), 8)],
    ...[...text("X.509"), number(der.length), der],
  ]);
  const body = Buffer.concat([
    ...[MAGIC, VERSION, certificates.length].map((n) => number(n)),
    ...entries,
  ]);
  // Java checks this only when it is given a password.
  const seal = createHash("sha1")
    .update("changeit".replace(/./g, "\0$&"))
    .update("Mighty Aphrodite");
  return Buffer.concat([body, seal.update(body).digest()]);
}

/** These roots and those of NODE_EXTRA_CA_CERTS, which Node forgets once it is given any. */
export function withNodeExtras(roots: readonly string[]): readonly string[] {
  const path = process.env.NODE_EXTRA_CA_CERTS;
  // Node has already warned of a file that it cannot read.
  return roots.length > 0 && path && existsSync(path)
    ? [...roots, readFileSync(path, "utf8")]
    : roots;
}
