import { excessGrants } from "../../envelope/envelope.js";
import type { Grant } from "../../envelope/grant.js";
import { listed } from "../../finding/words.js";
import type { NativeGrant } from "../../native/sandbox.js";
import type { Config } from "../../registry/config.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { bindsAgents } from "../agents.js";
import { byPlace, namesOf } from "../by-place.js";
import type { Rule, RuleFault } from "../rule.js";

const EVERY_PORT =
  "This opens every port, and the policy allows only some. Remove the host, or ask the policy's owners to list it as egress:HOST:*.";

export const auditPolicy: Rule = {
  id: "audit-policy",
  category: "audit",
  severity: "error",
  summary: "Every grant of an audited sandbox is within `policy.grants`.",
  why: "The policy is the ceiling for the whole root, and forbids all that it omits. In a file that you already have, the finding can be waived. It binds a coding agent's settings only with `policy.agentSettings`.",
  help: "Remove the grant, or ask the policy's owners to change it first, in a change of its own.",

  native: ({ granted }, { project }) => forbiddenAmong(granted, project.config),

  agent({ granted }, { project: { config } }) {
    // What is unresolved has a rule of its own, which says why.
    const known = granted.filter(({ grant }) => grant.kind !== "unresolved");
    return bindsAgents(config) ? forbiddenAmong(known, config) : [];
  },
};

function* forbiddenAmong(granted: readonly NativeGrant[], config: Config): Iterable<RuleFault> {
  const ceiling = config.ceiling.grants;
  if (!ceiling) return;
  const forbidden = new Set(excessGrants(grantsOf(granted), ceiling));
  const related = [{ at: config.settings.get("policy").get("grants").key, message: "the policy" }];
  for (const { at, grants } of byPlace(granted.filter(({ grant }) => forbidden.has(grant)))) {
    const message = `the policy forbids ${listed(namesOf(grants))}`;
    const onlyPorts = excessGrants(grants.map(onWebPorts), ceiling).length === 0;
    yield { at, grants, message, related, ...(onlyPorts && { help: EVERY_PORT }) };
  }
}

function onWebPorts(grant: Grant): Grant {
  if (grant.kind !== "egress" || grant.target.port !== "any") return grant;
  return { ...grant, target: { ...grant.target, port: "web" } };
}
