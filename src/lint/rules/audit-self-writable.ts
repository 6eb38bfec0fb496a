import { type Rule, remarksOfKind } from "../rule.js";

export const auditSelfWritable: Rule = {
  id: "audit-self-writable",
  category: "audit",
  severity: "warning",
  summary: "A sandbox cannot rewrite its own config or the git hooks.",
  why: "It could widen its own next start, or leave a hook that git then runs on the host.",
  help: "Mount the config's folder, .git/hooks and .git/config read-only over the workspace.",
  native: remarksOfKind("self-writable"),
};
