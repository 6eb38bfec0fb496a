import { Bound } from "../envelope/bound.js";
import { describeExcess, type Excess, excess, excessName } from "../envelope/envelope.js";
import { SandpactError } from "../finding/error.js";
import { toFinding } from "../finding/finding.js";
import type { Place } from "../finding/place.js";
import { listed } from "../finding/words.js";
import { setWidens } from "../lint/refusals.js";
import type { PlanOptions } from "../options.js";
import { grantsOf } from "../registry/listed-grants.js";
import { overridden } from "../registry/override.js";
import type { Template } from "../registry/template.js";
import { envelopeOf } from "../runtimes/planned.js";

/** The caller's version of a template. It is refused unless it is within the template. */
export function narrowed(template: Template, set: PlanOptions["set"] = []): Template {
  const settings = Array.isArray(set)
    ? set
    : Object.entries(set).map(([path, value]) => `${path}=${JSON.stringify(value)}`);
  const result = overridden(template, settings);
  // One that cannot be read has findings of its own, and is refused for those.
  const beyond =
    result !== template && result.fields.isGiven()
      ? [...excess(envelopeOf(result), envelopeOf(template)), ...newForSetup(result, template)]
      : [];
  if (beyond.length === 0) return result;

  const { id } = template.folder;
  // One finding for each place, so that the 14 default capabilities make one.
  const groups = new Map<Place, Excess[]>();
  for (const item of beyond) {
    const at = placeOf(item, result);
    groups.set(at, [...(groups.get(at) ?? []), item]);
  }
  const findings = [...groups].map(([at, items]) => {
    const subject = items.map(excessName).join(", ");
    const message = `${listed(items.map(describeExcess))} ${items.length > 1 ? "are" : "is"} beyond ${id}`;
    return toFinding({ at, subject, message }, setWidens);
  });
  throw new SandpactError(
    "refused",
    `--set would widen ${id} by ${listed(beyond.map(describeExcess))}; --set can only reduce access and limits, so edit the template instead`,
    findings,
  );
}

/** A gate lets set-up have the command's hosts, but a caller may not give it those. */
function newForSetup(result: Template, template: Template): Excess[] {
  const ofSetup = ({ requested }: Template) => ({
    grants: grantsOf(requested).filter(({ kind }) => kind === "setup"),
  });
  const whole = new Bound(grantsOf(template.granted));
  return excess(ofSetup(result), ofSetup(template)).filter(
    (item) => item.kind === "grant" && whole.covers(item.grant),
  );
}

function placeOf(item: Excess, { granted, fields }: Template): Place {
  if (item.kind === "limit") return fields.get("compute").get(item.name).place;
  if (item.kind !== "grant") return fields.get("runtime").place;
  return granted.find(({ grant }) => grant === item.grant)?.at ?? fields.key;
}
