import { placeKey } from "../../finding/place.js";
import type { NativeSandbox } from "../../native/sandbox.js";
import { ifSandboxMentioned } from "../agents.js";
import { grantFault } from "../host-routes.js";
import type { Rule, RuleFault } from "../rule.js";

export const auditUnresolved: Rule = {
  id: "audit-unresolved",
  category: "audit",
  severity: "warning",
  summary: "Everything that a sandbox's config refers to can be read offline.",
  why: "An unknown feature or flag, a missing file or an `env_file` may grant anything.",
  help: "Check what it grants, and waive this with what you found.",
  yieldsTo: ["audit-agent-doubt"],
  native: unresolvedIn,
  agent: ifSandboxMentioned(unresolvedIn),
};

function* unresolvedIn(sandbox: NativeSandbox): Iterable<RuleFault> {
  const images = sandbox.remarks.filter(({ kind }) => kind === "image-grants");
  const explained = new Set(images.map(({ at }) => placeKey(at)));
  for (const each of sandbox.granted) {
    if (each.grant.kind === "unresolved" && !explained.has(placeKey(each.at)))
      yield grantFault(sandbox, each, `may get more access from ${each.grant.name}`);
  }
}
