import { closest, quote } from "../../finding/words.js";
import type { Rule } from "../rule.js";

export const waiverUnused: Rule = {
  id: "waiver-unused",
  category: "form",
  severity: "warning",
  summary: "Every waiver hides a finding.",
  why: "A waiver that is left over would hide the same fault when it comes back.",
  help: "Remove the waiver, or correct its rule, file or subject.",
  yieldsTo: ["config-locked-rule"],

  config: ({ unusedWaivers }) =>
    unusedWaivers.map(({ waiver, subjects }) => {
      const rule = waiver.get("rule");
      const message = `the waiver of ${rule.value} matches nothing in ${waiver.get("file").value}`;
      const written = waiver.get("subject").value;
      const near = written && closest(written, subjects);
      const hint = near && near !== written ? `; did you mean the subject ${quote(near)}?` : "";
      return { at: rule.place, subject: rule.value, message: message + hint };
    }),
};
