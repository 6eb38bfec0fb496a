import { checkWithKeygen } from "../host/ssh-keygen.js";

export const NAMESPACE = "gate@sandpact";

const [BEGIN, END] = ["-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"];

/** A signature's base64 alone, however it was wrapped. */
export function bare(signature: string): string {
  return signature.replace(BEGIN, "").replace(END, "").replace(/\s/g, "");
}

const filesFor = (signers: string, signature: string) => ({
  signers,
  signature: `${BEGIN}\n${bare(signature)}\n${END}\n`,
});
const FILES = ["-f", "signers", "-s", "signature"];

/** What ssh-keygen has against a signature, or undefined if it calls it good. */
export function objectionTo(
  signature: string,
  { message, principal, signers }: Record<"message" | "principal" | "signers", string>,
): string | undefined {
  const args = ["-Y", "verify", "-n", NAMESPACE, "-I", principal, ...FILES];
  const { ok, stdout, stderr } = checkWithKeygen(args, filesFor(signers, signature), message);
  return ok && stdout.startsWith(`Good "${NAMESPACE}" signature`) ? undefined : stderr;
}

/** The names that the signers give a signature's key today. It does not check the signature. */
export function principalsOf(signature: string, signers: string) {
  const args = ["-Y", "find-principals", ...FILES];
  const { ok, stdout, stderr } = checkWithKeygen(args, filesFor(signers, signature));
  return { principals: ok ? stdout.split(/\r?\n/).filter(Boolean) : [], stderr };
}

const KEY_FAULTS: readonly (readonly [RegExp, string])[] = [
  [/has expired|: expired/, "has expired"],
  [/not yet valid/, "is not valid yet"],
  [/not permitted for use in signature namespace/, `may not sign in the namespace ${NAMESPACE}`],
];

/** Why ssh-keygen took a key from no line of a signers file. It ends a sentence about the key. */
export function whyNoSigner(stderr: string, file: string): string {
  const [, fault] = KEY_FAULTS.find(([pattern]) => pattern.test(stderr)) ?? [];
  if (fault) return `${fault}, according to ${file}`;
  const line = /^(?:\w+: )?signers:(\d+): (?:invalid|bad)/m.exec(stderr)?.[1];
  return `is not in ${file}${line ? `, whose line ${line} ssh-keygen cannot read` : ""}`;
}
