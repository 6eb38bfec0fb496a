import { forbiddenAmong } from "../ceilings.js";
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

  template: ({ granted, folder }, { project }) =>
    folder.archived ? [] : forbiddenAmong(granted, project.config),
};
