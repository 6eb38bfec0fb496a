import type { NativeSandbox } from "../../native/sandbox.js";
import { ifSandboxMentioned } from "../agents.js";
import { grantFault } from "../host-routes.js";
import type { Rule, RuleFault } from "../rule.js";

export const auditSecretEgress: Rule = {
  id: "audit-secret-egress",
  category: "audit",
  severity: "warning",
  summary: "No secret is readable in a sandbox whose egress is open.",
  why: "Any code that runs inside can send it anywhere.",
  help: "Leave the secret out, use a narrow and short-lived one, or limit egress from outside.",
  native: exposedSecrets,
  agent: ifSandboxMentioned(exposedSecrets),
};

function* exposedSecrets(sandbox: NativeSandbox): Iterable<RuleFault> {
  const isOpen = sandbox.granted.some(
    ({ grant }) => grant.kind === "egress" && grant.target.host.kind === "anywhere",
  );
  for (const each of isOpen ? sandbox.granted : []) {
    // Most agents pass the user's whole environment by default.
    if (each.grant.kind === "secret" && !(sandbox.agent && each.byDefault))
      yield grantFault(sandbox, each, `has open egress and can read ${each.grant.name}`);
  }
}
