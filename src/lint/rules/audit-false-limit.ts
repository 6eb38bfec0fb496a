import { ifSandboxMentioned } from "../agents.js";
import { type Rule, remarksOfKind } from "../rule.js";

export const auditFalseLimit: Rule = {
  id: "audit-false-limit",
  category: "audit",
  severity: "warning",
  summary: "No setting only looks like a limit.",
  why: "The tool ignores it, and readers of the file believe that it holds.",
  help: "State the limit where the tool applies it, or remove the setting.",
  yieldsTo: ["audit-agent-doubt"],
  native: remarksOfKind("false-limit"),
  agent: ifSandboxMentioned(remarksOfKind("false-limit")),
};
