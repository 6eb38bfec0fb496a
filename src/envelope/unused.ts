import { Bound } from "./bound.js";
import { formatGrant, type Grant } from "./grant.js";
import { perPort } from "./target.js";

/** The grants of `bound` that do nothing to cover any of `used`. */
export function unusedGrants(bound: readonly Grant[], used: readonly Grant[]): Grant[] {
  const usedAsTheyAre = new Set(used.map(formatGrant));
  if (bound.every((grant) => usedAsTheyAre.has(formatGrant(grant)))) return [];
  const offered = new Bound(bound);
  const covering = new Set(
    used
      .flatMap(parts)
      .flatMap((part) => offered.covering(part))
      .map(formatGrant),
  );
  // A range may also be one of several that cover a wider one between them.
  const usedRanges = new Bound(used.filter(isRange).map(onAnyPort));
  return bound.filter(
    (grant) => !covering.has(formatGrant(grant)) && !(isRange(grant) && usedRanges.covers(grant)),
  );
}

function parts(grant: Grant): Grant[] {
  return "target" in grant
    ? perPort(grant.target).map((target) => ({ ...grant, target }))
    : [grant];
}

function isRange(grant: Grant): boolean {
  return "target" in grant && grant.target.host.kind === "range";
}

function onAnyPort(grant: Grant): Grant {
  return "target" in grant ? { ...grant, target: { ...grant.target, port: "any" } } : grant;
}
