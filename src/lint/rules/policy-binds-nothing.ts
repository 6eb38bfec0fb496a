import { bindsAgents } from "../agents.js";
import type { Rule } from "../rule.js";

export const policyBindsNothing: Rule = {
  id: "policy-binds-nothing",
  category: "form",
  severity: "warning",
  summary: "`policy.agentSettings` comes with `policy.grants`.",
  why: "`policy.agentSettings` limits coding agents to `policy.grants`. Without that list nothing is limited, though the config suggests otherwise.",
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
