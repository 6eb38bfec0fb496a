import { join, resolve } from "node:path";
import { EditFailure } from "../document/draft.js";
import { withEdits } from "../document/edit.js";
import { readText } from "../document/read.js";
import { excessGrants } from "../envelope/envelope.js";
import { formatGrants } from "../envelope/grant.js";
import { unusedGrants } from "../envelope/unused.js";
import { SandpactError } from "../finding/error.js";
import { type Fault, toFinding } from "../finding/finding.js";
import { SourceFile } from "../finding/place.js";
import type { GateReport, GateSigning } from "../generated/types.js";
import { git } from "../host/git.js";
import { createFile, replaceFile } from "../host/write.js";
import { gateInvalid } from "../lint/rules/gate-invalid.js";
import type { Options } from "../options.js";
import { refusal } from "../project/findings.js";
import { neverApproved } from "../registry/approval.js";
import {
  approverOf,
  type Gate,
  gateFileName,
  gateNames,
  hasExpired,
  headerLength,
  isInForce,
  parseGate,
} from "../registry/gate.js";
import { gateText } from "../registry/gate-draft.js";
import { type Signable, signatureFaults, signedText } from "../registry/gate-signature.js";
import { principalOf, sign } from "../registry/gate-signer.js";
import { grantsOf } from "../registry/listed-grants.js";
import { labelOf } from "../source/tree.js";
import { type NextGate, nextGate, policyNotes, saveGate } from "./gate.js";

const COPIED_REASON =
  "its reason is only copied from the template; rewrite that before you commit, which keeps the signature valid.";

export type Signing = GateReport & { signed: GateSigning };

interface SignOptions extends Options {
  readonly key: string;
  /** Called before the key is asked to sign, which may wait for a passphrase or a touch. */
  readonly onSigning: (signing: Signing) => void;
}

/** Signs the draft that fits the template, or else the next gate. It writes only what verifies. */
export async function signGate(reference: string, options: SignOptions): Promise<GateReport> {
  const next = await nextGate(reference, options);
  const { project, template, policy, draft } = next;
  const { signers, scope } = policy;
  if (!signers)
    throw new SandpactError("usage", "--sign needs gates.signers and gates.scope in sandpact.yaml");
  if (scope === undefined) {
    throw new SandpactError(
      "usage",
      "--sign needs a scope, which is never inherited; add one to this project's sandpact.yaml, as in `gates: { scope: acme/app }`",
    );
  }
  const key = { path: resolve(project.tree.cwd, options.key), label: options.key };
  const refuseFor = (faults: readonly Fault[]) => {
    if (faults.length > 0)
      throw refusal(
        draft.template,
        faults.map((fault) => toFinding(fault, gateInvalid)),
      );
  };

  const { gate } = template;
  const isOwnDraft = gate !== undefined && isDraft(gate, next);
  // Starting afresh would drop what the reviewer meant, such as a mistyped expiry.
  if (isOwnDraft && !canBeRead(gate)) refuseFor(gate.faults);
  const kept = gate && fits(gate, isOwnDraft, next) ? gate : undefined;
  const approvedBy = principalOf(key, signers.file, kept && approverOf(kept));
  if (kept && isInForce(kept, draft.date))
    return { ...signingOf(kept, next, scope), alreadySigned: true };

  const number = kept && isOwnDraft ? kept.number : next.number;
  const textOf = ({ file }: Gate) => readText(project.tree, file.path).file.text;
  const original = kept ? textOf(kept) : gateText(draft);

  const path = join(template.folder.path, gateFileName(number));
  const file = labelOf(project.tree, path);
  const read = (text: string) => ({
    ...parseGate({ file: new SourceFile(path, file, text) }),
    number,
    policy,
  });
  const isDated = read(original).header.get("date").value === draft.date;
  const approved = withFields(file, original, {
    approvedBy,
    ...(!isDated && { date: draft.date }),
  });
  const unsigned = read(approved);
  refuseFor(unsigned.faults);

  const report = signingOf(unsigned, next, scope);
  options.onSigning(report);
  const text = withFields(file, approved, { signature: sign(signedText(unsigned), key) });
  refuseFor(signatureFaults(read(text), signers, () => undefined));

  saveGate(next, number, () => {
    if (number !== kept?.number) createFile(path, text);
    else if (textOf(kept) === original) replaceFile(path, text);
    else throw new Error("it changed while it was being signed");
  });
  return report;
}

/** A committed gate that names its approver is history, and `diff` fails on any edit to it. */
function isDraft(gate: Gate, { template: { folder, entries } }: NextGate): boolean {
  if (gate.header.get("signature").isGiven()) return false;
  const name = gateNames(entries)[0]?.name;
  return !approverOf(gate) || !git(folder.path, ["cat-file", "-e", `HEAD:./${name}`]);
}

function canBeRead({ header, listed }: Gate): boolean {
  const keys = ["template", "runtime", "image", "expires"] as const;
  return (
    keys.every((key) => !header.get(key).isUnreadable) &&
    header.get("grants").value?.length === listed.length
  );
}

/** A draft may approve more than is granted today. What is carried over from another gate may not. */
function fits(gate: Gate, isOwnDraft: boolean, { template, policy, draft }: NextGate): boolean {
  const { header } = gate;
  const [listed, granted] = [grantsOf(gate.listed), grantsOf(template.granted)];
  const surplus = isOwnDraft ? unusedGrants(listed, granted) : excessGrants(listed, granted);
  return (
    canBeRead(gate) &&
    header.get("template").value === draft.template &&
    header.get("runtime").value === draft.runtime &&
    (!policy.images || header.get("image").value === draft.image) &&
    (isOwnDraft || !hasExpired(header.get("expires").value, draft.date)) &&
    excessGrants(granted, listed).length + surplus.length === 0
  );
}

function signingOf(gate: Signable, next: NextGate, scope: string): Signing {
  const { project, template, draft } = next;
  const [image, expires, approvedBy = "", date = ""] = (
    ["image", "expires", "approvedBy", "date"] as const
  ).map((key) => gate.header.get(key).value);
  const hasCopiedReason = gate.file.text.endsWith(`-->\n\n${draft.reason}\n`);
  const notes = [...(hasCopiedReason ? [COPIED_REASON] : []), ...policyNotes(next)];

  const older = gateNames(template.entries).filter(({ number }) => number < gate.number);
  const isOlder = new Set(older.map(({ name }) => name));
  const previous = project.gateOf({
    ...template,
    entries: template.entries.filter(({ name }) => isOlder.has(name)),
  });
  return {
    formatVersion: 1,
    template: template.folder.id,
    file: gate.file.label,
    grants: formatGrants(grantsOf(gate.listed)),
    added: formatGrants(
      grantsOf(neverApproved({ ...template, granted: gate.listed, gate: previous })),
    ),
    ...(image && { image }),
    signed: { approvedBy, scope, runtime: draft.runtime, date, ...(expires && { expires }) },
    ...(notes.length > 0 && { notes }),
  };
}

/** A gate's text with some of its front matter set. Its comments and prose stay. */
function withFields(file: string, text: string, fields: Record<string, string>): string {
  const length = headerLength(text);
  const edits = Object.entries(fields).map(([name, value]) => ({
    action: "set" as const,
    path: [name],
    value,
  }));
  try {
    const header = withEdits(file, Buffer.from(text.slice(0, length)), edits);
    return Buffer.from(header).toString() + text.slice(length);
  } catch (error) {
    if (!(error instanceof EditFailure)) throw error;
    throw new SandpactError("usage", `${file} cannot be filled in: ${error.message}`);
  }
}
