import type { Rule } from "../rule.js";

export const auditAgentUnreadable: Rule = {
  id: "audit-agent-unreadable",
  category: "audit",
  severity: "warning",
  summary: "A coding agent's settings can be parsed, within the size limits.",
  why: "A file that cannot be read cannot be checked, and the agent may start without it.",
  help: "Correct the file here.",
  yieldsTo: ["audit-agent-doubt"],
  agentFile: ({ problems }) => problems,
};
