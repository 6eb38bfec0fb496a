import type { Rule } from "../rule.js";

export const auditUnreadable: Rule = {
  id: "audit-unreadable",
  category: "audit",
  severity: "error",
  summary: "Every sandbox config that is found can be parsed, within the size limits.",
  why: "Nothing can be said of a file that cannot be read, so skipping it would pass it unseen.",
  help: "Correct the file here.",
  nativeFile: ({ problems }) => problems,
};
