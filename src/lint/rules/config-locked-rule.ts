import type { Rule } from "../rule.js";

export const configLockedRule: Rule = {
  id: "config-locked-rule",
  category: "form",
  severity: "error",
  locked: true,
  summary: "The config does not try to lower or waive a locked rule.",
  why: "It would have no effect, and readers of the config would believe that it has.",
  help: "Remove the setting, and correct the finding itself.",

  *config({ project: { config }, lockedRules }) {
    for (const [id, level] of config.settings.get("rules").entries()) {
      if (lockedRules.has(id) && level.value !== "error")
        yield { at: level.key, subject: id, message: `${id} cannot be lowered` };
    }
    for (const waiver of config.settings.get("waivers").givenItems()) {
      const { rule } = waiver.value;
      if (lockedRules.has(rule))
        yield { at: waiver.get("rule").place, subject: rule, message: `${rule} cannot be waived` };
    }
  },
};
