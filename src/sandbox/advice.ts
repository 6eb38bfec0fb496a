import type { Refusal } from "../egress/policy.js";
import { isError } from "../finding/finding.js";
import { Linter } from "../lint/linter.js";
import { isIn } from "../lint/rules/index.js";
import type { Selected } from "../project/select.js";
import { overridden } from "../registry/override.js";
import { type Advised, entryFor } from "./refused.js";

/** Asks the rules, under the project's own config, about the template with a refused host added. */
export async function adviser({ project, template }: Selected) {
  const linter = await Linter.for(project);
  const listed = template.egress.map(({ field }) => field.value);
  return (refusal: Refusal): Advised => {
    const entry = entryFor(refusal);
    if (entry === null) return refusal;
    const setting = `trustEnvelope.allowedEgressDomains=${JSON.stringify([...listed, entry])}`;
    const findings = linter.template(overridden(template, [setting]));
    // The advice itself says that the entry needs a gate.
    const isForbidden = findings.some((finding) => isError(finding) && !isIn(finding, "gate"));
    return { ...refusal, isForbidden };
  };
}
