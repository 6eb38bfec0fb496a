import { ifSandboxMentioned } from "../agents.js";
import { type Rule, remarksOfKind } from "../rule.js";

export const auditAgentWayOut: Rule = {
  id: "audit-agent-way-out",
  category: "audit",
  severity: "warning",
  summary: "A coding agent's sandbox has no excluded command, engine's socket or weaker mode.",
  why: "One is enough to leave it: an excluded `docker` can mount the host's disk.",
  help: "Remove the setting, and let the agent ask each time that it needs this.",
  agent: ifSandboxMentioned(remarksOfKind("way-out")),
};
