import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Bound } from "../../envelope/bound.js";
import { ALL, capabilityName } from "../../envelope/capabilities.js";
import { formatGrant, type Grant } from "../../envelope/grant.js";
import { formatHostPath } from "../../envelope/host-path.js";
import { Invalid } from "../../envelope/invalid.js";
import { formatTarget } from "../../envelope/target.js";
import type { Fault } from "../../finding/finding.js";
import type { Place } from "../../finding/place.js";
import { readTargets } from "../../registry/access.js";
import { type Granted, grantsOf } from "../../registry/listed-grants.js";
import type { Template } from "../../registry/template.js";
import { removal } from "../fixes.js";
import { redundantRequests } from "../redundant-requests.js";
import type { Rule } from "../rule.js";

export const redundantEntry: Rule = {
  id: "redundant-entry",
  category: "form",
  severity: "warning",
  summary: "No entry repeats another, or is covered by one.",
  why: "Removing such an entry looks like reducing access, but changes nothing.",
  help: "Remove one of the two.",
  fix: "Removes an entry that repeats another, or that a valid one covers.",
  yieldsTo: ["egress-everything", "capability-forbidden", "secret-value", "setup-invalid-path"],

  *template(template) {
    // Set-up reaches only its own hosts, so the command's make none of them redundant.
    const isSetup = ({ grant }: Granted) => grant.kind === "setup";
    yield* coveredGrants(
      template,
      template.requested.filter((each) => !isSetup(each)),
    );
    yield* coveredGrants(template, template.requested.filter(isSetup));
    if (template.requests.length > 0) yield* redundantRequests(template);
    const { envelope, mounts, fields } = template;
    yield* repeats(
      template,
      envelope
        .get("capDrop")
        .givenItems()
        .map(({ value, place }) => ({ name: capabilityName(value) ?? value, at: place })),
    );
    yield* repeats(
      template,
      fields
        .get("preinstalledTools")
        .givenItems()
        .map((tool) => ({ name: tool.value.name, at: tool.place, terms: tool.unmaskedValue })),
    );
    for (const list of ["cacheKey", "cachePaths"] as const) {
      const paths = fields.get("setup").get(list).givenItems();
      yield* repeats(
        template,
        paths.map(({ value, place }) => ({ name: posix.join(value, "."), at: place })),
      );
    }
    yield* repeats(
      template,
      readTargets(fields.get("expectedRefusals")).flatMap(({ field, target }) =>
        target instanceof Invalid ? [] : { name: formatTarget(target), at: field.place },
      ),
    );
    // A mount inside another is not redundant: it shows in another place, or with another mode.
    yield* repeats(
      template,
      mounts.flatMap(({ host, path, guestPath, list, mode }) =>
        path instanceof Invalid || !guestPath
          ? []
          : {
              name: `${formatHostPath(path)} on ${guestPath}`,
              at: host.place,
              terms: [list, mode],
            },
      ),
    );
  },
};

/**
 * A rule under its whole host, and a brokered secret that repeats or has a slot, are errors of their
 * own. Mounts and tools are compared whole, above.
 */
const JUDGED_APART: readonly Grant["kind"][] = ["mount", "request", "broker", "tool"];

function* coveredGrants(template: Template, requested: readonly Granted[]): Generator<Fault> {
  // Each pair is reported at the later entry; what covers everything is another rule's matter.
  const entries = requested.filter(
    ({ grant }) => !JUDGED_APART.includes(grant.kind) && !isEverything(grant),
  );
  const hasAll = addsAll(template);
  if (entries.length < 2) return;
  const bound = new Bound(grantsOf(entries));
  const places = new Map(entries.map(({ grant, at }) => [grant, at]));
  for (const { grant, at } of entries) {
    const other = bound.covering(grant).find((candidate) => candidate !== grant);
    const otherPlace = other && places.get(other);
    if (!other || !otherPlace) continue;
    const subject = formatGrant(grant);
    const related = [{ at: otherPlace, message: `this grants ${formatGrant(other)}` }];
    // If the broader entry has to go, such as *.com or ALL, this one is what the author needs.
    const isRepeat = subject === formatGrant(other) && !(grant.kind === "cap" && hasAll);
    const fix = { ...removal(template, at, subject), restsOn: isRepeat ? undefined : otherPlace };
    yield { at, subject, message: `${subject} is already granted`, related, fix };
  }
}

function addsAll({ envelope }: Template): boolean {
  return envelope
    .get("capAdd")
    .givenItems()
    .some(({ value }) => capabilityName(value) === ALL);
}

function isEverything(grant: Grant): boolean {
  if (!("target" in grant)) return false;
  const { host } = grant.target;
  return host.kind === "anywhere" || (host.kind === "range" && host.range.prefix === 0);
}

interface Listed {
  readonly name: string;
  readonly at: Place;
  /** What else it says. Where two differ in this, only the author knows which is meant. */
  readonly terms?: unknown;
}

function* repeats(template: Template, entries: readonly Listed[]): Generator<Fault> {
  const first = new Map<string, Listed>();
  for (const entry of entries) {
    const { name, at, terms } = entry;
    const earlier = first.get(name);
    if (!earlier) first.set(name, entry);
    else
      yield {
        at,
        subject: name,
        message: `${name} is listed twice`,
        related: [{ at: earlier.at, message: "first listed here" }],
        fix: isDeepStrictEqual(terms, earlier.terms) ? removal(template, at, name) : undefined,
      };
  }
}
