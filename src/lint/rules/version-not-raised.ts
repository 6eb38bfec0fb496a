import { excess, excessName } from "../../envelope/envelope.js";
import { listed } from "../../finding/words.js";
import { envelopeOf } from "../../runtimes/planned.js";
import type { Rule } from "../rule.js";

export const versionNotRaised: Rule = {
  id: "version-not-raised",
  category: "form",
  severity: "error",
  summary: "A template that widens gets a higher version. Only `diff` can see this.",
  why: "Callers and logs know a template by its id and version, so one version must not stand for two envelopes.",
  help: "Raise the version. A child needs this too when it widens through its parent.",

  *change({ before: { template: before }, after: { template: after } }) {
    const [old, version] = [before.fields.get("version").value, after.fields.get("version")];
    // What could not be read in the old template covers nothing: an old fault excuses no widening.
    if (!old || !version.isGiven() || !after.fields.isGiven() || after.folder.archived) return;
    const widened = excess(envelopeOf(after), envelopeOf(before)).map(excessName);
    if (widened.length === 0 || isAbove(version.value, old)) return;
    yield {
      at: version.place,
      message: `the template widens (${listed(widened, "and", 3)}), but its version is not above ${old}`,
    };
  },
};

/** Every command loads the rules, so semver is loaded only here. */
function isAbove(version: string, old: string): boolean {
  const parse: typeof import("semver/functions/parse.js") = require("semver/functions/parse.js");
  const [after, before] = [parse(version), parse(old)];
  return after !== null && before !== null && after.compare(before) > 0;
}
