import { hasExpired } from "../../registry/gate.js";
import type { Rule } from "../rule.js";

export const waiverExpired: Rule = {
  id: "waiver-expired",
  category: "form",
  severity: "error",
  locked: true,
  summary: "No waiver is past its `expires` date.",
  why: "The date was a promise to come back to it. An expired waiver hides nothing.",
  help: "Correct the finding and remove the waiver, or give it a new date and reason.",

  *config({ project: { config }, today }) {
    for (const waiver of config.settings.get("waivers").givenItems()) {
      const { rule, expires } = waiver.value;
      if (!hasExpired(expires, today)) continue;
      yield {
        at: waiver.get("expires").place,
        subject: rule,
        message: `the waiver of ${rule} expired on ${expires}`,
      };
    }
  },
};
