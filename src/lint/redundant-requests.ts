import { Bound } from "../envelope/bound.js";
import { formatGrant } from "../envelope/grant.js";
import type { Fault } from "../finding/finding.js";
import type { Place } from "../finding/place.js";
import { listed } from "../finding/words.js";
import {
  type RequestEntry,
  type RequestGranted,
  requestGrants,
  unreadableParts,
} from "../registry/requests.js";
import type { Template } from "../registry/template.js";
import { removal } from "./fixes.js";

/** The rules, paths and methods that can go with no change to what is allowed. */
export function* redundantRequests(template: Template): Generator<Fault> {
  const rules = template.requests
    .filter(isSound)
    .map((entry) => ({ entry, granted: requestGrants(entry) }));
  const grantedAs = new Map(
    rules.flatMap(({ granted }) => granted.map((each) => [each.grant, each])),
  );
  const bound = new Bound([...grantedAs.keys()]);
  // Of two that are equal the bound holds the first, so those that stay cover all that go.
  const coveredBy = new Map(
    [...grantedAs.keys()].map((grant) => [grant, bound.covering(grant).find((by) => by !== grant)]),
  );

  function ifCovered(at: Place, granted: readonly RequestGranted[]): Fault[] {
    const others = granted.map(({ grant }) => coveredBy.get(grant));
    const other = others[0] && grantedAs.get(others[0]);
    if (!other || others.includes(undefined)) return [];
    const names = [...new Set(granted.map(({ grant }) => formatGrant(grant)))];
    return [
      {
        at,
        subject: names.join(", "),
        message: `${listed(names)} ${names.length > 1 ? "are" : "is"} already granted`,
        related: [{ at: other.at, message: `this grants ${formatGrant(other.grant)}` }],
        fix: removal(template, at, listed(names)),
      },
    ];
  }

  for (const { entry, granted } of rules) {
    const whole = ifCovered(entry.field.place, granted);
    if (whole.length > 0) yield* whole;
    else for (const [at, own] of byPart(granted)) yield* ifCovered(at, own);
  }
}

function isSound({ field, site, methods, paths }: RequestEntry): boolean {
  return field.isGiven() && unreadableParts([site, ...methods, ...paths]).length === 0;
}

function byPart(granted: readonly RequestGranted[]): Map<Place, RequestGranted[]> {
  const parts = new Map<Place, RequestGranted[]>();
  for (const each of granted) {
    for (const at of [each.methodAt, each.at]) {
      if (!parts.has(at)) parts.set(at, []);
      parts.get(at)?.push(each);
    }
  }
  return parts;
}
