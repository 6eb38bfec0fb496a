import type { PlanField } from "../generated/types.js";
import { amount } from "./amount.js";
import type { Facts } from "./guest.js";
import {
  broken,
  conceded,
  type Evidence,
  held,
  isAcceptedGap,
  isPartial,
  type Judgement,
} from "./probe.js";

// For no limit, v2 writes "max" and v1 writes -1 or a number near 2^63. None of those is an amount.

export function cgroupCpus(facts: Facts): number | undefined {
  const version1 = [facts.get("cpu/cpu.cfs_quota_us"), facts.get("cpu/cpu.cfs_period_us")];
  const [quota, period] = (facts.get("cpu.max")?.split(" ") ?? version1).map(amount);
  return quota && period && quota / period;
}

export function cgroupMemoryMb(facts: Facts): number | undefined {
  const bytes = amount(facts.get("memory.max") ?? facts.get("memory/memory.limit_in_bytes"));
  return bytes && bytes / 2 ** 20;
}

export function cgroupProcesses(facts: Facts): number | undefined {
  return amount(facts.get("pids.max") ?? facts.get("pids/pids.max"));
}

export interface Limit {
  readonly field: PlanField;
  /** The most that keeps the promise. */
  readonly most: number;
  readonly seen: number | undefined;
  readonly show: (amount: number) => string;
}

/** The provider's word counts for nothing here: an engine may record a limit and not apply it. */
export function judgeCgroupLimit(
  { field, most, seen, show }: Limit,
  evidence: Evidence,
): Judgement {
  const observed = seen === undefined ? "no cgroup limit" : `a cgroup limit of ${show(seen)}`;
  if (seen !== undefined && seen <= most) return held(observed);
  const wasForeseen =
    isAcceptedGap(evidence, field) ||
    (evidence.sizedBy === "nothing" && isPartial(evidence, field));
  return wasForeseen ? conceded(observed) : broken(observed);
}
