import { UNSANDBOXED } from "../../native/agents/off.js";
import { bindsAgents } from "../agents.js";
import { forbidderOf } from "../ceilings.js";
import { grantFault } from "../host-routes.js";
import type { Rule } from "../rule.js";

const HELP =
  "The policy does not list host:unsandboxed, so the agent must stop where it has no sandbox.";

export const auditAgentDoubt: Rule = {
  id: "audit-agent-doubt",
  category: "audit",
  severity: "error",
  summary:
    "Under `policy.agentSettings`, an agent's settings can be read in full, and its sandbox does not fall back to none.",
  why: "A setting that is unknown, or that applies only on some machines, cannot be checked against the policy.",
  help: "Correct the setting, or check what it grants and waive this with what you found.",

  agentFile: ({ problems }, { project }) => (bindsAgents(project.config) ? problems : []),

  *agent(sandbox, { project: { config } }) {
    if (!bindsAgents(config)) return;
    for (const each of sandbox.granted) {
      if (each.grant.kind === "unresolved")
        yield grantFault(
          sandbox,
          each,
          `may get more than the policy allows from ${each.grant.name}`,
        );
    }
    if (!forbidderOf(UNSANDBOXED, config)) return;
    for (const remark of sandbox.remarks.filter(({ isFallback }) => isFallback))
      yield { ...remark, help: `${HELP} ${remark.help ?? ""}`.trim() };
  },
};
