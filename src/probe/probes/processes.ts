import cgroupScript from "../../../guest/probe/cgroup.sh?raw";
import { cgroupProcesses, judgeCgroupLimit } from "../cgroup.js";
import type { Probe } from "../probe.js";

export function processesProbe(most: number): Probe {
  return {
    check: "processes",
    declared: `at most ${most}`,
    scripts: () => [cgroupScript],
    judge(evidence) {
      const seen = cgroupProcesses(evidence.facts);
      return judgeCgroupLimit({ field: "processes", most, seen, show: String }, evidence);
    },
  };
}
