import { firewallCapability, grantFault } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditFirewall: Rule = {
  id: "audit-firewall",
  category: "audit",
  severity: "warning",
  summary: "No container can rewrite its own network rules.",
  why: "NET_ADMIN, usually with NET_RAW, is what a firewall inside the container needs. It is no route to the host unless the host's network is shared, but root inside can remove that firewall, so egress counts as open.",
  help: "Root inside can remove an in-container firewall. Filter egress outside, with a proxy on an internal network.",

  native: (sandbox) =>
    firewallCapability(sandbox)
      .slice(0, 1)
      .map((each) => grantFault(sandbox, each, "can set and lift its own firewall with NET_ADMIN")),
};
