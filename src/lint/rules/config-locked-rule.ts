import type { Rule } from "../rule.js";

export const configLockedRule: Rule = {
  id: "config-locked-rule",
  category: "form",
  severity: "error",
  locked: true,
  summary:
    "The config does not try to lower or waive a locked rule, or one that is an error under its shared config.",
  why: "It would have no effect, and readers of the config would believe that it has.",
  help: "Remove the setting, and correct the finding itself.",

  *config({ project: { config }, lockedRules, overruled }) {
    for (const [id, level] of config.settings.get("rules").entries()) {
      if (lockedRules.has(id) && level.value !== "error")
        yield { at: level.key, subject: id, message: `${id} cannot be lowered` };
    }
    for (const waiver of config.settings.get("waivers").givenItems()) {
      const { rule } = waiver.value;
      if (lockedRules.has(rule))
        yield { at: waiver.get("rule").place, subject: rule, message: `${rule} cannot be waived` };
    }
    for (const { rule, at, by } of overruled) {
      yield {
        at,
        subject: rule,
        message: `${rule} cannot be lowered or waived here, since it is an error under the shared config`,
        help: "Remove the setting and correct the finding, or ask the shared config's owners to make the rule a warning.",
        related: [{ at: by.settings.get("rules").get(rule).key, message: "the shared config" }],
      };
    }
  },
};
