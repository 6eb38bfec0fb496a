import { ALL, CAPABILITIES, capabilityName } from "../../envelope/capabilities.js";
import { didYouMean, quote } from "../../finding/words.js";
import type { Rule } from "../rule.js";

export const capabilityUnknown: Rule = {
  id: "capability-unknown",
  category: "access",
  severity: "error",
  summary: "`capAdd` and `capDrop` name real Linux capabilities.",
  why: "Some runtimes ignore a name that they do not know, so a misspelt drop keeps the capability.",
  help: "Use a name from capabilities(7), one to an entry.",
  yieldsTo: ["secret-value"],

  *template({ envelope }) {
    for (const { value, place } of [
      ...envelope.get("capDrop").givenItems(),
      ...envelope.get("capAdd").givenItems(),
    ]) {
      if (capabilityName(value)) continue;
      const hint = didYouMean(value.replace(/^cap_/i, ""), [ALL, ...CAPABILITIES]);
      yield {
        at: place,
        subject: value,
        message: `${quote(value)} is not a Linux capability${hint}`,
      };
    }
  },
};
