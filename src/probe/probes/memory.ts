import cgroupScript from "../../../guest/probe/cgroup.sh?raw";
import vmCgroupScript from "../../../guest/probe/vm-cgroup.sh?raw";
import vmScript from "../../../guest/probe/vm-size.sh?raw";
import type { Spec } from "../../runtimes/spec.js";
import { amount } from "../amount.js";
import { cgroupMemoryMb, judgeCgroupLimit } from "../cgroup.js";
import {
  conceded,
  type Evidence,
  held,
  isPartial,
  type Judgement,
  type Probe,
  unproven,
} from "../probe.js";
import { judgeVmSize } from "../vm-size.js";

/** The most that a kernel is taken to keep for itself, and so leave out of MemTotal. */
const kernelShareMb = (memoryMb: number) => 48 + memoryMb * 0.08;

const show = (memoryMb: number) => `${Number(memoryMb.toFixed(1))} MiB`;

export function memoryProbe({ compute: { memoryMb } }: Spec): Probe {
  return {
    check: "memory",
    declared: show(memoryMb),
    scripts: ({ sizedBy }) =>
      sizedBy === "vm" ? [vmScript, vmCgroupScript, cgroupScript] : [cgroupScript],
    judge(evidence) {
      const { facts, inspection, sizedBy } = evidence;
      if (sizedBy !== "vm") {
        const seen = cgroupMemoryMb(facts);
        return judgeCgroupLimit({ field: "memory", most: memoryMb, seen, show }, evidence);
      }
      const totalKb = amount(facts.get("MemTotal"));
      const isLarger = totalKb !== undefined && totalKb / 1024 > memoryMb;
      // A provider that itself reports another size has made no limit of the declared one.
      if (
        isLarger &&
        isPartial(evidence, "memory") &&
        (inspection.memoryMb ?? memoryMb) === memoryMb
      )
        return judgeLimitInVm(memoryMb, totalKb / 1024, evidence);
      return judgeVmSize({
        declared: memoryMb,
        seen: totalKb && totalKb / 1024,
        fits: (seen) => seen <= memoryMb && seen >= memoryMb - kernelShareMb(memoryMb),
        reported: inspection.memoryMb,
        show,
      });
    },
  };
}

/** The plan has said that the VM may be larger, so only a cgroup can hold the workload to its size. */
function judgeLimitInVm(
  memoryMb: number,
  totalMb: number,
  { facts, promises }: Evidence,
): Judgement {
  const above = facts.all("memory-above").map((bytes) => (amount(bytes) ?? Infinity) / 2 ** 20);
  const limit = above.reduce((a, b) => Math.min(a, b), cgroupMemoryMb(facts) ?? Infinity);
  const seen = limit === Infinity ? "no cgroup limit" : `a cgroup limit of ${show(limit)}`;
  const observed = `${seen}, in a VM of ${show(totalMb)}`;
  if (limit <= memoryMb) return held(observed);
  const isUnbounded = promises.some((each) => each.field === "memory" && each.isUnbounded);
  return isUnbounded ? conceded(observed) : unproven(observed);
}
