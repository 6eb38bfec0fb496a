import { quote } from "../../finding/words.js";
import type { Rule } from "../rule.js";
import { isVersionRange } from "../version-range.js";

export const toolVersionRange: Rule = {
  id: "tool-version-range",
  category: "form",
  severity: "error",
  summary: "A tool's version is a semver range.",
  why: "A range that cannot be read cannot be checked against the real sandbox.",
  help: 'Write a range such as "3.10", ">=20" or ">=2.39 <3", or leave the version out.',
  yieldsTo: ["secret-value"],

  *template({ fields }) {
    for (const tool of fields.get("preinstalledTools").items()) {
      const version = tool.get("version");
      if (!version.isGiven() || isVersionRange(version.value)) continue;
      yield {
        at: version.place,
        subject: version.value,
        message: `${quote(version.value)} is not a version range`,
      };
    }
  },
};
