import { ifSandboxMentioned } from "../agents.js";
import { type Rule, remarksOfKind } from "../rule.js";

export const auditFalseLimit: Rule = {
  id: "audit-false-limit",
  category: "audit",
  severity: "warning",
  summary: "No setting looks like a limit but has no effect.",
  why: "The tool ignores it, but readers of the file believe that it is enforced.",
  help: "State the limit where the tool applies it, or remove the setting.",
  yieldsTo: ["audit-agent-doubt"],
  native: remarksOfKind("false-limit"),
  agent: ifSandboxMentioned(remarksOfKind("false-limit")),
};
