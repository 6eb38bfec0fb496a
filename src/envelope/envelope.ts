import type { Isolation } from "../generated/types.js";
import { Bound } from "./bound.js";
import { formatGrant, type Grant } from "./grant.js";

export const LIMIT_NAMES = ["cpu", "memoryMb", "timeoutSeconds", "diskMb", "maxProcesses"] as const;
export type LimitName = (typeof LIMIT_NAMES)[number];

/** A limit that is left out is no limit. */
export type Limits = Readonly<Partial<Record<LimitName, number>>>;

/** Something that confines a sandbox more than its engine does by default. */
export interface Protection {
  readonly name: "gvisor" | "kata" | "no-new-privileges" | "read-only-root";
  /** The containers that lack it, where a sandbox has several. */
  readonly except?: readonly string[];
}

/** All that a sandbox may do. An isolation that is left out is none. */
export interface Envelope {
  readonly grants: readonly Grant[];
  readonly limits?: Limits;
  readonly isolation?: Isolation;
  readonly protections?: readonly Protection[];
}

export type Excess =
  | { readonly kind: "grant"; readonly grant: Grant }
  | {
      readonly kind: "limit";
      readonly name: LimitName;
      readonly has?: number;
      readonly allowed: number;
    }
  | { readonly kind: "isolation"; readonly has?: Isolation; readonly allowed: Isolation }
  | { readonly kind: "protection"; readonly name: Protection["name"] };

export const STRENGTH = { vm: 3, container: 2, process: 1 };

/** What `envelope` has that `bound` does not cover. It is within the bound when this is empty. */
export function excess(envelope: Envelope, bound: Envelope): Excess[] {
  const found = excessGrants(envelope.grants, bound.grants).map(
    (grant): Excess => ({ kind: "grant", grant }),
  );
  for (const name of LIMIT_NAMES) {
    const [has, allowed] = [envelope.limits?.[name], bound.limits?.[name]];
    if (allowed !== undefined && (has ?? Infinity) > allowed)
      found.push({ kind: "limit", name, has, allowed });
  }
  const [has, allowed] = [envelope.isolation, bound.isolation];
  if (allowed && (has ? STRENGTH[has] : 0) < STRENGTH[allowed])
    found.push({ kind: "isolation", has, allowed });
  for (const { name, except = [] } of bound.protections ?? []) {
    const isKept = envelope.protections?.some(
      (own) => own.name === name && (own.except ?? []).every((each) => except.includes(each)),
    );
    if (!isKept) found.push({ kind: "protection", name });
  }
  return found;
}

export function excessGrants(grants: readonly Grant[], bound: readonly Grant[]): Grant[] {
  if (grants.length === 0) return [];
  const union = new Bound(bound);
  return grants.filter((grant) => !union.covers(grant));
}

/** A grant, `limit:NAME`, `protection:NAME` or `isolation`. */
export function excessName(item: Excess): string {
  if (item.kind === "grant") return formatGrant(item.grant);
  return item.kind === "isolation" ? "isolation" : `${item.kind}:${item.name}`;
}

export function describeExcess(item: Excess): string {
  if (item.kind === "grant") return formatGrant(item.grant);
  if (item.kind === "protection") return `the loss of ${item.name}`;
  if (item.kind === "isolation") return `${item.has ?? "no"} isolation (at least ${item.allowed})`;
  return `${item.has === undefined ? `no ${item.name}` : `${item.name} ${item.has}`} (at most ${item.allowed})`;
}
