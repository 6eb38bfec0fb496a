import { excessGrants } from "../../envelope/envelope.js";
import { listed } from "../../finding/words.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { byPlace, namesOf } from "../by-place.js";
import type { Rule } from "../rule.js";

export const auditPolicy: Rule = {
  id: "audit-policy",
  category: "audit",
  severity: "error",
  summary: "Every grant of an audited sandbox is within `policy.grants`.",
  why: "The policy is the ceiling for the whole root, and forbids all that it omits. In a file that you already have, the finding can be waived.",
  help: "Remove the grant, or ask the policy's owners to change it first, in a change of its own.",

  *native({ granted }, { project: { config } }) {
    if (!config.ceiling.grants) return;
    const forbidden = new Set(excessGrants(grantsOf(granted), config.ceiling.grants));
    const related = [
      { at: config.settings.get("policy").get("grants").key, message: "the policy" },
    ];
    for (const { at, grants } of byPlace(granted.filter(({ grant }) => forbidden.has(grant)))) {
      const message = `the policy forbids ${listed(namesOf(grants))}`;
      yield { at, grants, message, related };
    }
  },
};
