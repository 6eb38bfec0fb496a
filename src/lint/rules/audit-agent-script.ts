import { Bound } from "../../envelope/bound.js";
import type { Grant } from "../../envelope/grant.js";
import { isOff } from "../../native/agents/off.js";
import { OUTSIDE } from "../../native/agents/programs.js";
import { scriptsOf } from "../../native/agents/scripts.js";
import { rootOf } from "../../native/root.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { labelOf } from "../../source/tree.js";
import { ifSandboxMentioned } from "../agents.js";
import type { Rule } from "../rule.js";

export const auditAgentScript: Rule = {
  id: "audit-agent-script",
  category: "audit",
  severity: "warning",
  summary: "A coding agent's sandbox cannot write a script that a hook or an MCP server runs.",
  why: "The script runs on the host, so whoever can edit it has left the sandbox.",
  help: "Deny writes to the script's folder in the sandbox's settings, or keep the script outside the project.",

  agent: ifSandboxMentioned(function* (sandbox, { project: { tree } }) {
    if (isOff(sandbox)) return;
    const root = rootOf(tree, sandbox.at.file.path);
    const granted = new Bound(grantsOf(sandbox.granted));
    const denied = new Bound(grantsOf(sandbox.agent?.denies ?? []));
    for (const [path, { at, cause }] of scriptsOf(sandbox, tree, root)) {
      const name = labelOf({ cwd: root }, path);
      const segments = name.split("/");
      const write: Grant = { kind: "mount", mode: "rw", path: { base: ".", up: 0, segments } };
      // The nearest folder of each counts, since a tool may open one inside another that it denies.
      const [[allow], [deny]] = [granted.covering(write), denied.covering(write)];
      if (!allow || (deny && !new Bound([deny]).covers(allow))) continue;
      const message = `${sandbox.name} can write to ${name} in its sandbox, and runs it on the host, ${cause.replace(OUTSIDE, "")}`;
      yield { at, subject: name, message };
    }
  }),
};
