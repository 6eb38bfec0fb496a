import type { Rule } from "../rule.js";

export const auditUnreadable: Rule = {
  id: "audit-unreadable",
  category: "audit",
  severity: "error",
  summary: "Every sandbox config that is found can be parsed, within the size limits.",
  why: "A file that cannot be read cannot be checked, and skipping it would let it pass silently.",
  help: "Correct the file here.",
  nativeFile: ({ problems }) => problems,
};
