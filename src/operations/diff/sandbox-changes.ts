import { Bound } from "../../envelope/bound.js";
import { type Envelope, excess, excessName } from "../../envelope/envelope.js";
import { type Grant, grantKey, grantValue } from "../../envelope/grant.js";
import { isError } from "../../finding/finding.js";
import { placeKey } from "../../finding/place.js";
import type { GrantChange } from "../../generated/types.js";
import { findingsIn, type Judged, type Linter } from "../../lint/linter.js";
import type { NativeSandbox } from "../../native/sandbox.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { amountIn } from "./grant-changes.js";

export interface Sides<Item> {
  readonly before?: Item;
  readonly after?: Item;
}

export type Judge = Record<"past" | "present", Linter>;

/** What one sandbox gains and loses. */
export function sandboxChanges(
  { before, after }: Sides<NativeSandbox>,
  owner: Pick<GrantChange, "template" | "file">,
  isApproved: (grant: Grant) => boolean,
): Record<"widened" | "narrowed", GrantChange[]> {
  const envelopeOf = (sandbox: NativeSandbox | undefined): Envelope => ({
    grants: grantsOf(sandbox?.granted ?? []),
    ...(before && after && { limits: sandbox?.limits, protections: sandbox?.protections }),
  });
  const [from, to] = [envelopeOf(before), envelopeOf(after)];
  const beyond = (a: Envelope, b: Envelope) => {
    const changes = excess(a, b).map((item) => ({
      ...owner,
      sandbox: (after ?? before)?.name,
      grant: excessName(item),
      approved: a === from || item.kind !== "grant" || isApproved(item.grant),
      ...(item.kind === "grant" && { value: grantValue(item.grant) }),
      ...(item.kind !== "grant" && { from: amountIn(from, item), to: amountIn(to, item) }),
    }));
    return [
      ...new Map(changes.map((change) => [`${change.grant} ${change.value}`, change])).values(),
    ];
  };
  return { widened: beyond(to, from), narrowed: beyond(from, to) };
}

/** The findings that a change brings, and whether they let a grant pass. */
export function judgement(pair: Sides<NativeSandbox>, judge: Judge) {
  const judged = newFindings(pair, judge);
  const refused = new Set(
    judged.flatMap(({ finding, grants }) => (isError(finding) ? grants.map(grantKey) : [])),
  );
  // A mount that holds an engine's socket gives one finding, which refuses both.
  const granted = pair.after?.granted ?? [];
  const places = new Set(
    granted.flatMap(({ grant, at }) =>
      refused.has(grantKey(grant)) && grant.kind === "host" ? placeKey(at) : [],
    ),
  );
  for (const { grant, at } of granted)
    if (grant.kind === "mount" && places.has(placeKey(at))) refused.add(grantKey(grant));
  const isApproved = (grant: Grant) => !refused.has(grantKey(grant));
  return { findings: findingsIn(judged), isApproved };
}

/** What the base already had is not judged again. */
function newFindings({ before, after }: Sides<NativeSandbox>, { past, present }: Judge): Judged[] {
  if (!after) return [];
  const keyOf = ({ finding, grants }: Judged) =>
    JSON.stringify([finding.rule, finding.subject, grants.map(grantKey)]);
  const known = new Set(before ? past.native(before).map(keyOf) : []);
  const old = new Bound(grantsOf(before?.granted ?? []));
  const isOld = ({ finding, grants }: Judged) =>
    isError(finding) && grants.length > 0 && grants.every((grant) => old.covers(grant));
  return present.native(after).filter((each) => !isOld(each) && !known.has(keyOf(each)));
}
