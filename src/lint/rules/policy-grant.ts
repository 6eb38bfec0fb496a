import { forbiddenAmong } from "../ceilings.js";
import type { Rule } from "../rule.js";

export const policyGrant: Rule = {
  id: "policy-grant",
  category: "policy",
  severity: "error",
  locked: true,
  summary: "Every grant is within `policy.grants`.",
  why: "The policy sets the maximum access for the whole project. No gate can override it.",
  help: "Remove the grant, or ask the policy's owners to change it first, in a separate pull request.",
  yieldsTo: ["broker-gap", "capability-forbidden", "secret-value"],

  template: ({ granted, folder }, { project }) =>
    folder.archived ? [] : forbiddenAmong(granted, project.config),
};
