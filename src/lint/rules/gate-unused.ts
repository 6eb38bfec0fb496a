import { capabilityName } from "../../envelope/capabilities.js";
import { formatGrant, type Grant } from "../../envelope/grant.js";
import { Invalid } from "../../envelope/invalid.js";
import { unusedGrants } from "../../envelope/unused.js";
import { isInForce } from "../../registry/gate.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { unreadableParts } from "../../registry/requests.js";
import type { Template } from "../../registry/template.js";
import type { Rule } from "../rule.js";
import { misnamedHostTools } from "./tool-host-name.js";

export const gateUnused: Rule = {
  id: "gate-unused",
  category: "gate",
  severity: "warning",
  summary: "The newest gate approves nothing that the template no longer grants.",
  why: "An approval that is left over lets the grant come back with no review.",
  help: "Draft the next gate with `sandpact gate`: it lists only what is in use.",

  *template(template, { today }) {
    const { gate, granted, folder, fields } = template;
    if (!gate || folder.archived || !isInForce(gate, today) || !fields.isGiven()) return;
    const unused = new Set(unusedGrants(grantsOf(gate.listed), grantsOf(granted)));
    if (unused.size === 0) return;
    const doubted = kindsInDoubt(template);
    for (const { grant, at } of gate.listed) {
      if (unused.has(grant) && !doubted.includes(grant.kind))
        yield {
          at,
          grants: [grant],
          message: `${formatGrant(grant)} is approved, but no longer granted`,
        };
    }
  },
};

/** An entry that is faulty or switched off has a finding of its own, and may be what was approved. */
function kindsInDoubt(template: Template): Grant["kind"][] {
  const { egress, setupEgress, requests, brokered, mounts, envelope } = template;
  const hasEgress = envelope.get("allowNetworkEgress").value;
  const hasMounts = envelope.get("allowHostMounts").value;
  const kinds: Grant["kind"][] = [];
  if (egress.some(({ target }) => !hasEgress || target instanceof Invalid)) kinds.push("egress");
  if (setupEgress.some(({ target }) => target instanceof Invalid)) kinds.push("setup", "egress");
  if (misnamedHostTools(template).length > 0) kinds.push("tool");
  const ruleParts = requests.flatMap(({ site, methods, paths }) => [site, ...methods, ...paths]);
  if ((hasEgress ? unreadableParts(ruleParts) : ruleParts).length > 0)
    kinds.push("request", "egress");
  if (brokered.some(({ sites, header }) => unreadableParts([...sites, header]).length > 0))
    kinds.push("broker", "secret");
  if (mounts.some(({ path }) => !hasMounts || path instanceof Invalid)) kinds.push("mount");
  if (envelope.get("capAdd").value?.some((name) => !capabilityName(name))) kinds.push("cap");
  return kinds;
}
