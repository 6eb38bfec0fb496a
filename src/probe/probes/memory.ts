import cgroupScript from "../../../guest/probe/cgroup.sh?raw";
import vmScript from "../../../guest/probe/vm-size.sh?raw";
import type { Spec } from "../../runtimes/spec.js";
import { amount } from "../amount.js";
import { cgroupMemoryMb, judgeCgroupLimit } from "../cgroup.js";
import type { Probe } from "../probe.js";
import { judgeVmSize } from "../vm-size.js";

/** The most that a kernel is taken to keep for itself, and so leave out of MemTotal. */
const kernelShareMb = (memoryMb: number) => 48 + memoryMb * 0.08;

const show = (memoryMb: number) => `${Number(memoryMb.toFixed(1))} MiB`;

export function memoryProbe({ compute: { memoryMb } }: Spec): Probe {
  return {
    check: "memory",
    declared: show(memoryMb),
    scripts: ({ sizedBy }) => [sizedBy === "vm" ? vmScript : cgroupScript],
    judge(evidence) {
      const { facts, inspection, sizedBy } = evidence;
      if (sizedBy !== "vm") {
        const seen = cgroupMemoryMb(facts);
        return judgeCgroupLimit({ field: "memory", most: memoryMb, seen, show }, evidence);
      }
      const totalKb = amount(facts.get("MemTotal"));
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
