import { listed } from "../../finding/words.js";
import { ifSandboxMentioned, unremarked } from "../agents.js";
import { byPlace, namesOf } from "../by-place.js";
import { dangerousCapabilities, grantFault, hostGrants, hostNamespaces } from "../host-routes.js";
import { type Rule, remarksOfKind } from "../rule.js";

export const auditAgentWayOut: Rule = {
  id: "audit-agent-way-out",
  category: "audit",
  severity: "warning",
  summary:
    "A coding agent's sandbox has no excluded command, engine's socket, weaker mode or container flag that opens the host.",
  why: "Any one of these is enough to escape the sandbox: an excluded `docker` can mount the host's disk.",
  help: "Remove the setting, and let the agent ask each time that it needs this.",

  agent: ifSandboxMentioned(function* (sandbox) {
    yield* remarksOfKind("way-out")(sandbox);
    // A sandbox that is a container can be given all that any container can.
    const rest = { ...sandbox, granted: unremarked(sandbox) };
    const routes = [
      ...hostGrants(rest, "privileged", "engine-socket", "device", "unconfined"),
      ...hostNamespaces(rest),
      ...dangerousCapabilities(rest),
    ];
    for (const { first, grants } of byPlace(routes)) {
      const what = `has a route to the host with ${listed(namesOf(grants), "and", 3)}`;
      yield { ...grantFault(sandbox, first, what), grants };
    }
  }),
};
