import { type Envelope, type Excess, excess, excessName } from "../../envelope/envelope.js";
import type { Place } from "../../finding/place.js";
import type { GrantChange } from "../../generated/types.js";
import { unapproved } from "../../registry/approval.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { isInherited, type Template } from "../../registry/template.js";
import { envelopeOf } from "../../runtimes/planned.js";
import type { Pair } from "./pairs.js";

export function grantChanges(
  { before, after, wasUnlisted }: Pair,
  today: string,
): { widened: GrantChange[]; narrowed: GrantChange[] } {
  const current = after ?? before;
  if (!current) return { widened: [], narrowed: [] };
  const [from, to] = [wasUnlisted ? undefined : liveEnvelope(before), liveEnvelope(after)];
  const lacking = new Set(after ? grantsOf(unapproved(after, today)) : []);

  const describe = (items: Excess[], side: Template | undefined): GrantChange[] => {
    const places = new Map(side?.granted.map(({ grant, at }) => [grant, at]));
    const changes = items.map((item) => {
      const at = item.kind === "grant" ? places.get(item.grant) : placeOfLimit(item, current);
      return {
        template: current.folder.id,
        file: current.file.label,
        grant: excessName(item),
        approved: item.kind !== "grant" || !lacking.has(item.grant),
        ...(item.kind !== "grant" && { from: amountIn(from, item), to: amountIn(to, item) }),
        ...(at && side && isInherited(side, at) && { inheritedFrom: at.file.label }),
      };
    });
    return [...new Map(changes.map((change) => [change.grant, change])).values()];
  };

  // Limits are compared only between two readable sides; what cannot be read has not narrowed.
  const areComparable = from?.limits && to?.limits;
  const beyond = (a: Envelope | undefined, b: Envelope | undefined) =>
    excess(a ?? NOTHING, areComparable && b ? b : { grants: b?.grants ?? [] });
  return {
    widened: describe(beyond(to, from), after),
    narrowed: after && !after.fields.isGiven() ? [] : describe(beyond(from, to), before),
  };
}

const NOTHING: Envelope = { grants: [] };

/** An archived template cannot be used, so it grants nothing. */
function liveEnvelope(template: Template | undefined): Envelope | undefined {
  return template && !template.folder.archived ? envelopeOf(template) : undefined;
}

type Amount = Exclude<Excess, { kind: "grant" }>;

export function amountIn(envelope: Envelope | undefined, item: Amount): number | string | null {
  if (item.kind === "protection")
    return envelope?.protections?.some(({ name }) => name === item.name) ? "on" : "off";
  return (item.kind === "limit" ? envelope?.limits?.[item.name] : envelope?.isolation) ?? null;
}

function placeOfLimit(item: Amount, { fields }: Template): Place {
  return (item.kind === "limit" ? fields.get("compute").get(item.name) : fields.get("runtime"))
    .place;
}
