import { Bound } from "../../envelope/bound.js";
import { formatGrant } from "../../envelope/grant.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { ifSandboxMentioned, unremarked } from "../agents.js";
import { exposure, grantFault, notImplied } from "../host-routes.js";
import type { Rule } from "../rule.js";

export const auditAgentMount: Rule = {
  id: "audit-agent-mount",
  category: "audit",
  severity: "warning",
  summary:
    "A coding agent's settings do not open a credential, start-up or system folder for writing, or lift a ban on reading one.",
  why: "The host runs what is written to a shell's start-up file or to ~/.ssh/config, and a key that can be read can be copied.",
  help: "Name only the folders that the work needs, such as a tool's cache.",

  agent: ifSandboxMentioned(function* (sandbox) {
    const denies = grantsOf(sandbox.agent?.denies ?? []);
    const unreadable = new Bound(denies.filter((each) => "mode" in each && each.mode === "ro"));
    for (const each of notImplied(sandbox, unremarked(sandbox))) {
      const { grant } = each;
      if (grant.kind !== "mount") continue;
      // Most agents can read the whole disk anyway.
      const what = (grant.mode === "rw" || unreadable.covers(grant)) && exposure(each);
      if (what) yield grantFault(sandbox, each, `reaches ${what} with ${formatGrant(grant)}`);
    }
  }),
};
