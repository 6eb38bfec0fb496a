import { isError } from "../../finding/finding.js";
import type { Finding } from "../../generated/types.js";
import { gateUnused } from "../../lint/rules/gate-unused.js";
import { isIn } from "../../lint/rules/index.js";
import { unapproved } from "../../registry/approval.js";
import { isInForce, todayInUtc } from "../../registry/gate.js";
import type { Template } from "../../registry/template.js";

/** A gate that approves more than is used still approves. */
export const faultsGate = (finding: Finding) =>
  isError(finding) && isIn(finding, "gate") && finding.rule !== gateUnused.id;

/** Who approved the whole template. A name beside grants that they never saw would mislead. */
export function approverOf(template: Template, findings: readonly Finding[]): string | null {
  const { gate, fields, isMoved } = template;
  const today = todayInUtc();
  if (!gate || !isInForce(gate, today) || !fields.isGiven() || isMoved) return null;
  if (unapproved(template, today).length > 0 || findings.some(faultsGate)) return null;
  return gate.header.get("approvedBy").value ?? null;
}
