import { grantFault, hostGrants } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditEngineSocket: Rule = {
  id: "audit-engine-socket",
  category: "audit",
  severity: "error",
  summary: "No container has access to the socket of the host's container engine.",
  why: "Whoever can talk to the engine can start a privileged container. A read-only mount of a socket still takes commands.",
  help: "Remove the mount or the feature, and use an engine on a machine that you can throw away.",

  native: (sandbox) =>
    hostGrants(sandbox, "engine-socket").map((each) =>
      grantFault(sandbox, each, "controls the host's container engine"),
    ),
};
