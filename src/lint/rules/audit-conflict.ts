import { ifSandboxMentioned } from "../agents.js";
import { type Rule, remarksOfKind } from "../rule.js";

export const auditConflict: Rule = {
  id: "audit-conflict",
  category: "audit",
  severity: "warning",
  summary: "No two settings give different values for one thing.",
  why: "One silently wins, and a reviewer may read the other.",
  help: "Keep one of the two.",
  native: remarksOfKind("conflict"),
  agent: ifSandboxMentioned(remarksOfKind("conflict")),
};
