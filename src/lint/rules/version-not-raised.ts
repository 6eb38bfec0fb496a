import { type Excess, excess, excessName } from "../../envelope/envelope.js";
import { formatGrant, formatGrants } from "../../envelope/grant.js";
import { listed } from "../../finding/words.js";
import type { NativeSandbox } from "../../native/sandbox.js";
import { envelopeIn } from "../../native/stand-ins.js";
import { readBootedFile, readInlineCopy } from "../../native/template-devcontainer.js";
import { grantsOf } from "../../registry/listed-grants.js";
import type { Template } from "../../registry/template.js";
import { envelopeOf, runtimeOf } from "../../runtimes/planned.js";
import type { Rule } from "../rule.js";

export const versionNotRaised: Rule = {
  id: "version-not-raised",
  category: "form",
  severity: "error",
  summary: "A template that gains access gets a higher version. Only `diff` can see this.",
  why: "Callers and logs know a template by its id and version, so one version must not mean two different sets of grants. A dev container also gains access when its file loses a limit or a protection.",
  help: "Raise the version. A template that gains access through `extends` needs this too.",

  *change({ before, after }) {
    const [old, version] = [before.fields.get("version").value, after.fields.get("version")];
    // What could not be read in the old template covers nothing: an old fault excuses no widening.
    if (!old || !version.isGiven() || !after.fields.isGiven() || after.folder.archived) return;
    const widened = [
      ...new Set(
        [...excess(envelopeOf(after), envelopeOf(before)), ...excessOfFiles(after, before)].map(
          excessName,
        ),
      ),
    ];
    if (widened.length === 0 || isAbove(version.value, old)) return;
    yield {
      at: version.place,
      message: `the template widens (${listed(widened, "and", 3)}), but its version is not above ${old}`,
    };
  },
};

/** A dev container's file is part of its template, wherever it is kept. */
function excessOfFiles(after: Template, before: Template): Excess[] {
  if (![after, before].every((each) => runtimeOf(each)?.needsDevcontainerFile)) return [];
  return [readBootedFile, readInlineCopy].flatMap((read) => {
    const [now, olds] = [read(after), read(before)?.sandboxes ?? []];
    if (!now || now.problems.length > 0) return [];
    const inUse = new Set(olds.flatMap(({ granted }) => formatGrants(grantsOf(granted))));
    const keyOf = ({ isSidecar, name }: NativeSandbox) => (isSidecar ? name : undefined);
    const oldByKey = new Map(olds.map((old) => [keyOf(old), old]));
    return now.sandboxes.flatMap((sandbox) => {
      const old = oldByKey.get(keyOf(sandbox));
      // The gate judges a grant that is new to the file. It cannot see one reach another container or address.
      return (old ? excess(envelopeIn(sandbox), envelopeIn(old)) : []).filter(
        (item) => item.kind !== "grant" || inUse.has(formatGrant(item.grant)),
      );
    });
  });
}

/** Every command loads the rules, so semver is loaded only here. */
function isAbove(version: string, old: string): boolean {
  const parse: typeof import("semver/functions/parse.js") = require("semver/functions/parse.js");
  const [after, before] = [parse(version), parse(old)];
  return after !== null && before !== null && after.compare(before) > 0;
}
