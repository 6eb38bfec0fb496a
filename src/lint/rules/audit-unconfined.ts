import { grantValue } from "../../envelope/grant.js";
import { grantFault, hostGrants, notImplied } from "../host-routes.js";
import type { Rule } from "../rule.js";

/** By the first word of the grant's value. */
const BASELINE = new Map<string | undefined, string>([
  ["sysctl", "changes a kernel setting that is not isolated from other pods"],
  ["probe", "can make requests from the node's network"],
]);

export const auditUnconfined: Rule = {
  id: "audit-unconfined",
  category: "audit",
  severity: "warning",
  summary:
    "No container turns off seccomp, AppArmor or SELinux, sets an unsafe sysctl, or has its node probe another host.",
  why: "These profiles keep much of the kernel out of the workload's reach.",
  help: "Keep the default profile, or write one that allows only the calls that you need.",

  native: (sandbox) =>
    notImplied(sandbox, hostGrants(sandbox, "unconfined")).map((each) => {
      const what = BASELINE.get(grantValue(each.grant)?.match(/^\w+(?= )/)?.[0]);
      if (!what) return grantFault(sandbox, each, "runs without a security profile");
      const help = "Remove the setting: Pod Security's baseline refuses it.";
      return { ...grantFault(sandbox, each, what), help };
    }),
};
