import * as options from "../../generated/bubblewrap-options.js";
import type { Runtime } from "../runtime.js";
import { planBubblewrap } from "../support/bubblewrap/plan.js";

export const bubblewrap: Runtime = {
  isolation: "process",
  imageKind: "folder",
  options,
  accepts: {
    cpu: { test: (cpu) => cpu >= 0.01, description: "at least 0.01" },
    // bwrap and the sandbox's PID 1 count.
    maxProcesses: { test: (processes) => processes >= 4, description: "at least 4" },
  },
  testedAgainst:
    "Real bubblewrap, as root and as an ordinary user, on cgroup v1, and on cgroup v2 with systemd in a VM.",
  suits: ["bwrap", "lightweight"],
  plan: planBubblewrap,
  takesWork: true,
  isRelayed: true,
  handles: ["request", "broker", "setup"],
  driver: async () => (await import("./launch.js")).driver,
};
