import { formatGrant } from "../../envelope/grant.js";
import { grantFault, hostNamespaces } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditHostNamespace: Rule = {
  id: "audit-host-namespace",
  category: "audit",
  severity: "error",
  summary: "No container shares the host's network, processes, IPC or user ids.",
  why: "The container can then reach what is private to the host, such as services on loopback and other users' processes.",
  help: "Remove the setting. If it shares the network, publish the ports that you need instead.",

  native: (sandbox) =>
    hostNamespaces(sandbox).map((each) => {
      const name = formatGrant(each.grant).replace("host:", "");
      return grantFault(sandbox, each, `shares the host's ${name} namespace`);
    }),
};
