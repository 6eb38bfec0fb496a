import { readFileSync } from "node:fs";
import { whyUnreadable } from "../document/read.js";
import { FailureWithOutput, SandpactError } from "../finding/error.js";
import type { SourceFile } from "../finding/place.js";
import { askKeygen } from "../host/ssh-keygen.js";
import { bare, NAMESPACE, principalsOf, whyNoSigner } from "./ssh-signature.js";

export interface SigningKey {
  readonly path: string;
  /** As the user wrote it. */
  readonly label: string;
}

/** The name that the signers give a key. Where they give several or a pattern, `wanted` picks. */
export function principalOf(key: SigningKey, signers: SourceFile, wanted?: string): string {
  const { principals, stderr } = principalsOf(blankSignature(publicHalf(key)), signers.text);
  if (principals.length === 0)
    throw new SandpactError("usage", `the key ${key.label} ${whyNoSigner(stderr, signers.label)}`);
  const names = principals.filter((principal) => !/[*?!]/.test(principal));
  const principal = wanted && (names.length === 0 || names.includes(wanted)) ? wanted : names[0];
  if (principal) return principal;
  const message = `${signers.label} knows the key ${key.label} only as ${principals.join(",")}; put your name in the draft's approvedBy`;
  throw new SandpactError("usage", message);
}

export function sign(message: string, key: SigningKey): string {
  return bare(output(["-q", "-Y", "sign", "-n", NAMESPACE], key, message));
}

function output(args: readonly string[], key: SigningKey, input?: string): string {
  const { ok, stdout, stderr } = askKeygen([...args, "-f", key.path], input);
  if (ok) return stdout;
  throw new FailureWithOutput(
    `ssh-keygen cannot sign with ${key.label}`,
    stderr.split(/\r?\n/).filter(Boolean),
  );
}

const PUBLIC_KEY = /^\S+ (AAAA\S+)/;

/** From a file where one has it, since ssh-keygen would ask for the passphrase once more. */
function publicHalf(key: SigningKey): Buffer {
  const read = (path: string) => {
    try {
      return PUBLIC_KEY.exec(readFileSync(path, "utf8"))?.[1];
    } catch (error) {
      if (path !== key.path) return undefined;
      throw new SandpactError(
        "usage",
        `the key ${key.label} cannot be read: ${whyUnreadable(error)}`,
      );
    }
  };
  const base64 =
    read(key.path) ?? read(`${key.path}.pub`) ?? PUBLIC_KEY.exec(output(["-y"], key))?.[1];
  return Buffer.from(base64 ?? "", "base64");
}

/**
 * ssh-keygen looks a key up only by a signature, but the name is a part of what is signed. It reads
 * no more of this one than the key, which spares a hardware key a second touch.
 */
function blankSignature(publicKey: Buffer): string {
  const uint32 = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const fields = [publicKey, ...[NAMESPACE, "", "sha512", ""].map((text) => Buffer.from(text))];
  const body = fields.flatMap((field) => [uint32(field.length), field]);
  return Buffer.concat([Buffer.from("SSHSIG"), uint32(1), ...body]).toString("base64");
}
