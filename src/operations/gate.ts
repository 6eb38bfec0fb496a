import { join } from "node:path";
import { whyUnreadable } from "../document/read.js";
import { formatGrants } from "../envelope/grant.js";
import { Invalid } from "../envelope/invalid.js";
import { SandpactError } from "../finding/error.js";
import { isError } from "../finding/finding.js";
import { printableLines } from "../finding/printable.js";
import type { Finding, GateReport } from "../generated/types.js";
import { createFile } from "../host/write.js";
import { forbiddenAmong } from "../lint/ceilings.js";
import { gateUnapproved } from "../lint/rules/gate-unapproved.js";
import type { Options } from "../options.js";
import { findingsOf, refusal } from "../project/findings.js";
import {
  isForeignBuiltIn,
  isInCopy,
  locatorFor,
  type Selected,
  selectTemplate,
} from "../project/select.js";
import { neverApproved } from "../registry/approval.js";
import { gateFileName, gateNames, isInForce, todayInUtc } from "../registry/gate.js";
import { type GateDraft, gateText } from "../registry/gate-draft.js";
import type { GatePolicy } from "../registry/gate-policy.js";
import { imageOf } from "../registry/image.js";
import { grantsOf } from "../registry/listed-grants.js";
import { resolvedTemplate } from "../registry/resolved.js";
import { labelOf } from "../source/tree.js";

/** Whether a finding is about something that no approval can give. */
export function isUngateable(finding: Finding): boolean {
  return isError(finding) && gateUnapproved.yieldsTo?.includes(finding.rule) === true;
}

/** A template's next gate, before it is written. */
export interface NextGate extends Selected {
  readonly policy: GatePolicy;
  readonly number: bigint;
  readonly draft: GateDraft;
}

/** Writes the next gate as a draft, which fails validation until it is approved. */
export async function draftGate(reference: string, options: Options): Promise<GateReport> {
  const next = await nextGate(reference, options);
  const { template, grants, added, image } = next.draft;
  const file = saveGate(next, next.number, (path) => createFile(path, gateText(next.draft)));
  const notes = [...repeatNotes(next), ...policyNotes(next)];
  return {
    formatVersion: 1,
    template,
    file,
    grants: [...grants],
    added: [...added],
    ...(image && { image }),
    ...(next.policy.signers && { needsSignature: true }),
    ...(notes.length > 0 && { notes }),
  };
}

/** The draft is still written, since that is how a gate is renewed. */
function repeatNotes({ template: { gate }, policy, draft }: NextGate): string[] {
  if (!gate || !isInForce(gate, draft.date) || draft.added.length > 0) return [];
  if (policy.images && gate.header.get("image").value !== draft.image) return [];
  return [
    `${gate.file.label} already approves all of this, but only the newest gate counts; delete the draft, unless you mean to renew or narrow that approval.`,
  ];
}

/** The draft is still written, since the policy's owners may be about to allow it. */
export function policyNotes({ project, template }: Selected): string[] {
  return Array.from(
    forbiddenAmong(template.granted, project.config),
    ({ message }) =>
      `${message}, and no gate can override that; remove the grant, or ask the policy's owners to allow it first.`,
  );
}

/** Throws for a template that needs no gate, or that none may approve. */
export async function nextGate(reference: string, options: Options): Promise<NextGate> {
  const selected = selectTemplate(locatorFor(options), reference);
  const { template, project } = selected;
  const { folder } = template;
  if (folder.archived)
    throw new SandpactError("usage", `${folder.id} is archived, and so needs no gate`);
  if (isForeignBuiltIn(selected) || isInCopy(selected)) {
    throw new SandpactError(
      "usage",
      `${folder.id} is ${folder.builtIn ? "built in;" : "shared; gate it at its source, or"} extend it in your own templates folder, and gate that template`,
    );
  }
  const findings = await findingsOf(selected);
  const resolved = resolvedTemplate(template);
  const policy = project.config.gates;
  const image = policy.images ? imageOf(template) : undefined;
  if (!resolved || image instanceof Invalid || findings.some(isUngateable))
    throw refusal(folder.id, findings);
  if (!needsGate(selected) && !template.gate)
    throw new SandpactError("usage", `${folder.id} grants nothing, and so needs no gate`);

  const draft = {
    template: folder.id,
    runtime: resolved.runtime,
    image,
    date: todayInUtc(),
    grants: formatGrants(grantsOf(template.granted)),
    added: formatGrants(grantsOf(neverApproved(template))),
    approvedBy: "",
    reason: printableLines(resolved.trustEnvelope.notes || resolved.description),
  };
  const number = (gateNames(template.entries)[0]?.number ?? 0n) + 1n;
  return { ...selected, policy, number, draft };
}

/** Whether it has anything to approve. */
export function needsGate({ project, template }: Selected): boolean {
  if (template.granted.length > 0) return true;
  const { images } = project.config.gates;
  return images === true && typeof imageOf(template) === "string";
}

/** Gives the name by which the file is shown. */
export function saveGate(
  { project, template }: Selected,
  number: bigint,
  write: (path: string) => void,
): string {
  const path = join(template.folder.path, gateFileName(number));
  const file = labelOf(project.tree, path);
  try {
    write(path);
  } catch (error) {
    throw new SandpactError("usage", `${file} cannot be written: ${whyUnreadable(error)}`);
  }
  return file;
}
