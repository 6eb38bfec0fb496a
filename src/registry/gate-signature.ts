import { canonicalJson } from "../document/canonical.js";
import type { Field } from "../document/field.js";
import { formatGrants } from "../envelope/grant.js";
import { SandpactError } from "../finding/error.js";
import type { Fault } from "../finding/finding.js";
import { type SourceFile, startOf } from "../finding/place.js";
import { quote, shellWord } from "../finding/words.js";
import type { GateHeader } from "../generated/types.js";
import type { GatePolicy, Signers } from "./gate-policy.js";
import { type Granted, grantsOf } from "./listed-grants.js";
import { NAMESPACE, objectionTo, principalsOf, whyNoSigner } from "./ssh-signature.js";

/** All of a gate that its signature depends on. */
export interface Signable {
  readonly file: SourceFile;
  readonly number: bigint;
  readonly header: Field<GateHeader>;
  readonly listed: readonly Granted[];
  readonly policy: GatePolicy;
}

/** The text that an approver signs. It holds a gate's meaning, and nothing of its layout. */
export function signedText({ header, listed, number, policy }: Signable): string {
  const keys = ["template", "runtime", "image", "approvedBy", "date", "expires"] as const;
  return canonicalJson({
    ...Object.fromEntries(keys.map((key) => [key, header.get(key).unmaskedValue ?? null])),
    version: 1,
    scope: policy.scope,
    number: Number(number),
    grants: formatGrants(grantsOf(listed)),
  });
}

export const signCommand = (id: string) => `sandpact gate ${shellWord(id)} --sign KEY`;

export const howToSign = ({ header }: Pick<Signable, "header">) =>
  `Have an approver run \`${signCommand(header.get("template").value ?? "TEMPLATE")}\`.`;

/** Names the older gate that has a signature, if any does. */
type HolderOf = (signature: string) => string | undefined;

/** Why a gate that is sound in all else has no signature that counts. */
export function signatureFaults(gate: Signable, signers: Signers, holderOf: HolderOf): Fault[] {
  const faults = faultsUnder(gate, signers, holderOf);
  const { sharedSigners } = gate.policy;
  return faults.length === 0 && sharedSigners ? faultsUnder(gate, sharedSigners, holderOf) : faults;
}

function faultsUnder(gate: Signable, signers: Signers, holderOf: HolderOf): Fault[] {
  const { place: at, unmaskedValue: signature } = gate.header.get("signature");
  const fault = (message: string, help = howToSign(gate)) => [
    {
      at: signature ? at : startOf(gate.file),
      message,
      help,
      related: [{ at: signers.at, message: "the signers" }],
    },
  ];
  if (gate.policy.scope === undefined)
    return fault(
      "no signature holds here, since the config has no gates.scope",
      "Add gates.scope to this project's own config.",
    );
  if (signature === undefined) return fault("the gate is not signed");
  // Two such numbers would be signed alike.
  if (gate.number > Number.MAX_SAFE_INTEGER)
    return fault("the gate's number is too large to be signed", "Renumber it.");
  try {
    const message = whyRefused(gate, signature, signers, holderOf);
    return message ? fault(message) : [];
  } catch (error) {
    if (!(error instanceof SandpactError)) throw error;
    return fault(
      "the signature could not be checked",
      `${error.message.replace(/^./, (first) => first.toUpperCase())}.`,
    );
  }
}

function whyRefused(
  gate: Signable,
  signature: string,
  { file }: Signers,
  holderOf: HolderOf,
): string | undefined {
  const { header, number, policy } = gate;
  const principal = header.get("approvedBy").value ?? "";
  if (/\p{Cc}/u.test(principal))
    return `"approvedBy" has a control character, which no signer's name has`;
  const said = objectionTo(signature, { message: signedText(gate), principal, signers: file.text });
  if (said === undefined) return undefined;

  if (/namespace does not match/.test(said))
    return `the signature was not made in the namespace ${NAMESPACE}`;
  if (/incorrect signature/.test(said)) {
    const holder = holderOf(signature);
    if (holder) return `the signature is copied from ${holder}`;
    const [template, runtime] = [header.get("template").value, header.get("runtime").value];
    return `the gate was edited after it was signed, or its signature is not for gate ${number} of the template ${template}, on the runtime ${runtime}, in the scope ${quote(policy.scope ?? "")}`;
  }
  if (/^(?:Couldn't (?:parse|verify)|Signature verification failed)|sshsig_/m.test(said))
    return "the signature is not a whole SSH signature";
  const { principals, stderr } = principalsOf(signature, file.text);
  const [owner] = principals;
  return owner && !principals.includes(principal)
    ? `the gate names ${quote(principal)} as its approver, but is signed by ${quote(owner)}`
    : `the key that signed the gate ${whyNoSigner(said + stderr, file.label)}`;
}
