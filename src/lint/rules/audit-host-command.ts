import { grantFault, hostGrants } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditHostCommand: Rule = {
  id: "audit-host-command",
  category: "audit",
  severity: "warning",
  summary: "Starting the sandbox runs no command on the host.",
  why: "`initializeCommand` runs as the user, outside any container, and often runs a script that the sandbox can edit.",
  help: "Move the work into a command that runs inside, such as onCreateCommand.",

  native: (sandbox) =>
    hostGrants(sandbox, "command").map((each) =>
      grantFault(sandbox, each, "runs a command on the host"),
    ),
};
