import type { FindingKind } from "../finding/finding.js";
import { invalidConfig } from "../registry/config.js";

export const setWidens: FindingKind = {
  id: "set-widens",
  severity: "error",
  summary: "`--set` asks for nothing beyond the template.",
  why: "A caller's settings get no review, so they may only take away.",
  help: "--set can only narrow. To widen, change the template and have its gate reviewed.",
};

export const templateArchived: FindingKind = {
  id: "template-archived",
  severity: "error",
  summary: "No sandbox is created from an archived template.",
  why: "An archived template needs no gate and is not held to the policy.",
  help: "Use an active template.",
};

/** What stops a command without being a rule. No config can lower or waive these. */
export const REFUSALS: readonly FindingKind[] = [invalidConfig, setWidens, templateArchived];
