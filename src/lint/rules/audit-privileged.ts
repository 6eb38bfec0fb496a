import { grantFault, hostGrants } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditPrivileged: Rule = {
  id: "audit-privileged",
  category: "audit",
  severity: "error",
  summary: "No container is privileged.",
  why: "A privileged container has every capability and the host's devices, so it can mount the host's disk. One source is enough: `privileged: false` cancels nothing.",
  help: "Remove what asks for it. If the work needs an engine of its own, run it in a VM.",

  native: (sandbox) =>
    hostGrants(sandbox, "privileged").map((each) => grantFault(sandbox, each, "is privileged")),
};
