import { bindsAgents } from "../agents.js";
import type { Rule } from "../rule.js";

export const policyBindsNothing: Rule = {
  id: "policy-binds-nothing",
  category: "form",
  severity: "warning",
  summary: "`policy.agentSettings` comes with `policy.grants`.",
  why: "It holds coding agents to that list. With no list there is no ceiling, though readers of the config believe in one.",
  help: "Add policy.grants, with all that the agents and the templates may have.",

  *config({ project: { config } }) {
    const setting = config.settings.get("policy").get("agentSettings");
    if (setting.value && !bindsAgents(config))
      yield {
        at: setting.key,
        message: "agentSettings binds nothing, since the policy has no grants",
      };
  },
};
