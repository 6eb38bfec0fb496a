import cgroupScript from "../../../guest/probe/cgroup.sh?raw";
import vmScript from "../../../guest/probe/vm-size.sh?raw";
import { count } from "../../finding/words.js";
import type { Spec } from "../../runtimes/spec.js";
import { amount } from "../amount.js";
import { cgroupCpus, judgeCgroupLimit } from "../cgroup.js";
import type { Probe } from "../probe.js";
import { judgeVmSize } from "../vm-size.js";

/** A quota is a whole number of microseconds, so it may have been rounded up. */
const ROUNDING = 0.001;

const show = (cpus: number) => count(Number(cpus.toFixed(3)), "CPU");

export function cpuProbe({ compute: { cpu } }: Spec): Probe {
  return {
    check: "cpu",
    declared: show(cpu),
    scripts: ({ sizedBy }) => [sizedBy === "vm" ? vmScript : cgroupScript],
    judge(evidence) {
      const { facts, inspection, sizedBy } = evidence;
      if (sizedBy !== "vm") {
        const seen = cgroupCpus(facts);
        return judgeCgroupLimit({ field: "cpu", most: cpu + ROUNDING, seen, show }, evidence);
      }
      return judgeVmSize({
        declared: cpu,
        seen: amount(facts.get("processors")),
        fits: (seen) => seen === cpu,
        reported: inspection.cpu,
        show,
      });
    },
  };
}
