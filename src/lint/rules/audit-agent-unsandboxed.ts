import { meansOff } from "../../native/agents/off.js";
import { ifSandboxMentioned } from "../agents.js";
import { grantFault } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditAgentUnsandboxed: Rule = {
  id: "audit-agent-unsandboxed",
  category: "audit",
  severity: "warning",
  summary: "A coding agent whose settings mention a sandbox runs its commands in it.",
  why: "Outside a sandbox, a command has the user's files, keys and network.",
  help: "Switch the sandbox on. If the agent only ever runs in a container or a VM, waive this and say so.",

  agent: ifSandboxMentioned((sandbox) =>
    sandbox.granted
      .filter(({ grant }) => meansOff(grant))
      .slice(0, 1)
      .map((each) => grantFault(sandbox, each, "can run any command with no sandbox")),
  ),
};
