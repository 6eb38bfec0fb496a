import { formatGrant } from "../../envelope/grant.js";
import { exposingMounts, exposure, grantFault } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditMount: Rule = {
  id: "audit-mount",
  category: "audit",
  severity: "error",
  summary: "No mount exposes all or part of a credential folder or a system folder of the host.",
  why: "A key can be copied even from a read-only mount, and the host runs what is written to a shell's start-up file. Harmless files, such as a read-only /etc/localtime, are not reported.",
  help: "Mount only what the work needs, and give the sandbox a narrow token of its own.",

  native: (sandbox) =>
    exposingMounts(sandbox).map((each) =>
      grantFault(sandbox, each, `reaches ${exposure(each)} with ${formatGrant(each.grant)}`),
    ),
};
