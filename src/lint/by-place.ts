import { formatGrant, type Grant } from "../envelope/grant.js";
import { type Place, placeKey } from "../finding/place.js";
import type { Granted } from "../registry/listed-grants.js";

/** Grants by the place that gives them, so that the 14 default capabilities make one finding. */
export function byPlace<Each extends Granted>(granted: readonly Each[]) {
  const groups = new Map<string, { at: Place; first: Each; grants: Grant[] }>();
  for (const each of granted) {
    const { grant, at } = each;
    const group = groups.get(placeKey(at)) ?? { at, first: each, grants: [] };
    group.grants.push(grant);
    groups.set(placeKey(at), group);
  }
  return [...groups.values()];
}

/** For a message or a subject: in their own order, and without repeats. */
export function namesOf(grants: readonly Grant[]): string[] {
  return [...new Set(grants.map(formatGrant))];
}
