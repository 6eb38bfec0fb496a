// The certificate library needs this first.
import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { createSecureContext, type SecureContext } from "node:tls";
import * as x509 from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;

/** A certificate authority for one sandbox. Its key cannot be exported, and ends with this process. */
export interface Authority {
  /** In PEM. */
  readonly certificate: string;
  /** What a server needs in order to be taken for that host. */
  issue(host: string): Promise<SecureContext>;
}

export async function createAuthority(): Promise<Authority> {
  const { subtle } = webcrypto;
  const [own, leaf] = await Promise.all([
    subtle.generateKey(ALGORITHM, false, ["sign", "verify"]),
    subtle.generateKey(ALGORITHM, true, ["sign", "verify"]),
  ]);
  const common = {
    issuer: "CN=sandpact sandbox authority",
    signingKey: own.privateKey,
    signingAlgorithm: ALGORITHM,
    // The sandbox may be on a machine whose clock is behind.
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
  };
  const root = await x509.X509CertificateGenerator.create({
    ...common,
    subject: common.issuer,
    publicKey: own.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(own.publicKey),
    ],
  });
  const key = KeyObject.from(leaf.privateKey).export({ type: "pkcs8", format: "pem" });

  async function issue(host: string) {
    const certificate = await x509.X509CertificateGenerator.create({
      ...common,
      subject: "CN=sandpact proxy",
      publicKey: leaf.publicKey,
      extensions: [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        new x509.SubjectAlternativeNameExtension([{ type: "dns", value: host }]),
        // Python 3.13 refuses a certificate without it.
        await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
      ],
    });
    return createSecureContext({ key, cert: certificate.toString("pem") });
  }
  return { certificate: `${root.toString("pem")}\n`, issue };
}
