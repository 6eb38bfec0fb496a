import { quote } from "../../finding/words.js";
import { pathTo, setting } from "../fixes.js";
import type { Rule } from "../rule.js";

export const mountModeConflict: Rule = {
  id: "mount-mode-conflict",
  category: "access",
  severity: "error",
  summary: "A mount's `readOnly` agrees with the list that it is in.",
  why: "`readOnly: false` hides a writable mount in a list that reviewers take to be read-only.",
  help: "Move the mount to the other list, or remove readOnly.",
  fix: "Sets readOnly to true on a mount in readOnlyMounts.",

  *template(template) {
    for (const { list, readOnly, host } of template.mounts) {
      if (!readOnly.isGiven() || readOnly.value === (list === "readOnlyMounts")) continue;
      const narrowing = {
        ...setting(pathTo(template, readOnly.place), true),
        title: `make the mount of ${quote(host.value)} read-only`,
      };
      yield {
        at: readOnly.place,
        subject: host.value,
        message: `a mount in ${list} has readOnly: ${readOnly.value}`,
        fix: readOnly.value ? undefined : narrowing,
      };
    }
  },
};
