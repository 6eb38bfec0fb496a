import { X509Certificate } from "node:crypto";
import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { decode } from "../document/decode.js";
import { whyUnreadable } from "../document/read.js";
import { certificatesIn } from "../egress/certificates.js";
import { SandpactError } from "../finding/error.js";
import type { Machine } from "../runtimes/driver.js";

const MOST_MIB = 4;

interface Options {
  readonly machine: Machine;
  readonly caFile?: string;
  readonly cwd?: string;
}

/** The machine, with the roots of `--ca-file`. Only certificates are taken, so a key goes no further. */
export async function withRoots({ machine, caFile, cwd = "." }: Options): Promise<Machine> {
  const path = caFile ?? (machine.env.SANDPACT_CA_FILE || undefined);
  if (path === undefined) return machine;
  const source = caFile === undefined ? "SANDPACT_CA_FILE" : "--ca-file";
  if (path === "" || path.includes("-----BEGIN"))
    throw new SandpactError("usage", `${source} takes the path of a file of certificates`);
  const refuse = (cause: string) => new SandpactError("usage", `${source} ${path} ${cause}`);
  const end = MOST_MIB * 2 ** 20;
  const bytes = await buffer(createReadStream(resolve(cwd, path), { end })).catch((error) => {
    throw refuse(
      `cannot be read: ${error.code === "EISDIR" ? "it is a folder" : whyUnreadable(error)}`,
    );
  });
  if (bytes.length > end) throw refuse(`is larger than ${MOST_MIB} MiB`);

  const { text } = decode(bytes);
  const roots = certificatesIn(text).map(({ der, offset }) => {
    const root = toPem(der);
    if (root) return root;
    const line = text.slice(0, offset).split("\n").length;
    throw refuse(`has a damaged certificate at line ${line}; export it again`);
  });
  const only = roots.length === 0 ? toPem(bytes) : undefined;
  if (only) roots.push(only);
  if (roots.length === 0)
    throw refuse("holds no certificate in PEM or DER; convert a .p7b or .pfx with openssl first");
  return { ...machine, roots: [...new Set(roots)] };
}

function toPem(der: Buffer): string | undefined {
  try {
    return new X509Certificate(der).toString();
  } catch {
    return undefined;
  }
}
