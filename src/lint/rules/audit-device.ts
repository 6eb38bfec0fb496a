import { grantFault, hostGrants, notImplied } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditDevice: Rule = {
  id: "audit-device",
  category: "audit",
  severity: "warning",
  summary: "No container is given a device of the host.",
  why: "A device exposes its driver, and a disk exposes all that is on it.",
  help: "Remove the device, or waive this with the reason that it is needed.",

  native: (sandbox) =>
    notImplied(sandbox, hostGrants(sandbox, "device")).map((each) =>
      grantFault(sandbox, each, "uses a device of the host"),
    ),
};
