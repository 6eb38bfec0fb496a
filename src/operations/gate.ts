import { join } from "node:path";
import { whyUnreadable } from "../document/read.js";
import { formatGrants } from "../envelope/grant.js";
import { SandpactError } from "../finding/error.js";
import { isError } from "../finding/finding.js";
import { printableLines } from "../finding/printable.js";
import type { Finding, GateReport } from "../generated/types.js";
import { createFile } from "../host/write.js";
import { gateUnapproved } from "../lint/rules/gate-unapproved.js";
import type { Options } from "../options.js";
import { findingsOf, refusal } from "../project/findings.js";
import { isForeignBuiltIn, locatorFor, selectTemplate } from "../project/select.js";
import { neverApproved } from "../registry/approval.js";
import { gateFileName, gateNames, todayInUtc } from "../registry/gate.js";
import { gateText } from "../registry/gate-draft.js";
import { grantsOf } from "../registry/listed-grants.js";
import { resolvedTemplate } from "../registry/resolved.js";
import { labelOf } from "../source/tree.js";

/** Whether a finding is about something that no approval can give. */
export function isUngateable(finding: Finding): boolean {
  return isError(finding) && gateUnapproved.yieldsTo?.includes(finding.rule) === true;
}

/** Writes the next gate as a draft, which fails validation until it names an approver. */
export async function draftGate(reference: string, options: Options): Promise<GateReport> {
  const selected = selectTemplate(locatorFor(options), reference);
  const { template, project } = selected;
  const { folder } = template;
  if (folder.archived)
    throw new SandpactError("usage", `${folder.id} is archived, and so needs no gate`);
  if (isForeignBuiltIn(selected)) {
    throw new SandpactError(
      "usage",
      `${folder.id} is built in; extend it in your own registry, and gate that template`,
    );
  }
  const findings = await findingsOf(selected);
  const resolved = resolvedTemplate(template);
  if (!resolved || findings.some(isUngateable)) throw refusal(folder.id, findings);
  if (template.granted.length === 0 && !template.gate)
    throw new SandpactError("usage", `${folder.id} grants nothing, and so needs no gate`);

  const date = todayInUtc();
  const grants = formatGrants(grantsOf(template.granted));
  const added = formatGrants(grantsOf(neverApproved(template)));
  const reason = printableLines(resolved.trustEnvelope.notes || resolved.description);
  const path = join(folder.path, gateFileName((gateNames(template.entries)[0]?.number ?? 0n) + 1n));
  const file = labelOf(project.tree, path);
  try {
    const text = gateText({
      template: folder.id,
      runtime: resolved.runtime,
      date,
      grants,
      added,
      approvedBy: "",
      reason,
    });
    createFile(path, text);
  } catch (error) {
    throw new SandpactError("usage", `${file} cannot be written: ${whyUnreadable(error)}`);
  }
  return { formatVersion: 1, template: folder.id, file, grants, added };
}
