import { excessGrants } from "../../envelope/envelope.js";
import { listed } from "../../finding/words.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { byPlace, namesOf } from "../by-place.js";
import type { Rule } from "../rule.js";

export const policyGrant: Rule = {
  id: "policy-grant",
  category: "policy",
  severity: "error",
  locked: true,
  summary: "Every grant is within `policy.grants`.",
  why: "The policy is the ceiling for the whole root. No gate lifts it.",
  help: "Remove the grant, or ask the policy's owners to change it first, in a change of its own.",
  yieldsTo: ["broker-gap", "capability-forbidden", "secret-value"],

  *template({ granted, folder }, { project: { config } }) {
    if (folder.archived || !config.ceiling.grants) return;
    const forbidden = new Set(excessGrants(grantsOf(granted), config.ceiling.grants));
    const related = [
      { at: config.settings.get("policy").get("grants").key, message: "the policy" },
    ];
    for (const { at, grants } of byPlace(granted.filter(({ grant }) => forbidden.has(grant)))) {
      yield {
        at,
        grants,
        message: `the policy forbids ${listed(namesOf(grants))}`,
        related,
      };
    }
  },
};
