import { excessGrants } from "../../envelope/envelope.js";
import type { Grant } from "../../envelope/grant.js";
import type { NativeGrant } from "../../native/sandbox.js";
import type { Config } from "../../registry/config.js";
import { bindsAgents } from "../agents.js";
import { forbiddenAmong } from "../ceilings.js";
import type { Rule, RuleFault } from "../rule.js";

const EVERY_PORT =
  "This opens every port, and the policy allows only some. Remove the host, or ask the policy's owners to list it as egress:HOST:*.";

export const auditPolicy: Rule = {
  id: "audit-policy",
  category: "audit",
  severity: "error",
  summary: "Every grant of an audited sandbox is within `policy.grants`.",
  why: "The policy sets the maximum access for the whole project, and forbids anything that it does not list. In a file that you already have, the finding can be waived, unless it is a shared policy's. It applies to a coding agent's settings only with `policy.agentSettings`.",
  help: "Remove the grant, or ask the policy's owners to change it first, in a separate pull request.",

  native: ({ granted }, { project }) => faultsAmong(granted, project.config),

  agent({ granted }, { project: { config } }) {
    // What is unresolved has a rule of its own, which says why.
    const known = granted.filter(({ grant }) => grant.kind !== "unresolved");
    return bindsAgents(config) ? faultsAmong(known, config) : [];
  },
};

function* faultsAmong(granted: readonly NativeGrant[], config: Config): Iterable<RuleFault> {
  for (const fault of forbiddenAmong(granted, config)) {
    const { grants, cause } = fault;
    const onlyPorts = excessGrants(grants.map(onWebPorts), cause.ceiling.grants ?? []).length === 0;
    yield { ...fault, ...(onlyPorts && { help: EVERY_PORT }) };
  }
}

function onWebPorts(grant: Grant): Grant {
  if (grant.kind !== "egress" || grant.target.port !== "any") return grant;
  return { ...grant, target: { ...grant.target, port: "web" } };
}
