import { isOff } from "../../native/agents/off.js";
import { OUTSIDE } from "../../native/agents/programs.js";
import { ifSandboxMentioned } from "../agents.js";
import { grantFault, hostGrants } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditAgentCommand: Rule = {
  id: "audit-agent-command",
  category: "audit",
  severity: "warning",
  summary: "A coding agent that has a sandbox starts no hook, helper or MCP server outside it.",
  why: "The sandbox confines only the agent's shell commands. These run as the user, and the agent chooses much of their input.",
  help: "Check what the command does with its input, and waive this with what you found.",

  agent: ifSandboxMentioned((sandbox) =>
    (isOff(sandbox) ? [] : hostGrants(sandbox, "command")).map((each) =>
      grantFault(
        sandbox,
        { ...each, cause: each.cause.replace(OUTSIDE, "") },
        "runs a command outside its sandbox",
      ),
    ),
  ),
};
