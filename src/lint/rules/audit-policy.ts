import { excessGrants } from "../../envelope/envelope.js";
import { listed } from "../../finding/words.js";
import type { NativeGrant } from "../../native/sandbox.js";
import type { Config } from "../../registry/config.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { bindsAgents } from "../agents.js";
import { byPlace, namesOf } from "../by-place.js";
import type { Rule, RuleFault } from "../rule.js";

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
  if (!config.ceiling.grants) return;
  const forbidden = new Set(excessGrants(grantsOf(granted), config.ceiling.grants));
  const related = [{ at: config.settings.get("policy").get("grants").key, message: "the policy" }];
  for (const { at, grants } of byPlace(granted.filter(({ grant }) => forbidden.has(grant)))) {
    const message = `the policy forbids ${listed(namesOf(grants))}`;
    yield { at, grants, message, related };
  }
}
