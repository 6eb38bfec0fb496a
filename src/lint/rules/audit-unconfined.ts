import { grantFault, hostGrants, notImplied } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditUnconfined: Rule = {
  id: "audit-unconfined",
  category: "audit",
  severity: "warning",
  summary: "No container turns off seccomp, AppArmor or SELinux.",
  why: "These profiles keep much of the kernel out of the workload's reach.",
  help: "Keep the default profile, or write one that allows only the calls that you need.",

  native: (sandbox) =>
    notImplied(sandbox, hostGrants(sandbox, "unconfined")).map((each) =>
      grantFault(sandbox, each, "runs without a security profile"),
    ),
};
