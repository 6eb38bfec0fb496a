import type { Spec } from "../../runtimes/spec.js";
import type { Probe } from "../probe.js";
import { capabilitiesProbe } from "./capabilities.js";
import { cpuProbe } from "./cpu.js";
import { engineSocketsProbe } from "./engine-sockets.js";
import { memoryProbe } from "./memory.js";
import { mountsProbe } from "./mounts.js";
import { processesProbe } from "./processes.js";
import { rootProbe } from "./root.js";
import { secretsProbe } from "./secrets.js";
import { timeoutProbe } from "./timeout.js";
import { toolProbe } from "./tool.js";
import { writableProbe } from "./writable.js";

/** All but the egress probes, in the order of the report. Tools run last, as they may change things. */
export function probesOf(spec: Spec): Probe[] {
  const { maxProcesses } = spec.compute;
  return [
    secretsProbe(spec),
    capabilitiesProbe(spec),
    rootProbe(spec),
    mountsProbe(spec),
    ...spec.mounts.filter(({ mode }) => mode === "rw").map(writableProbe),
    engineSocketsProbe(spec),
    cpuProbe(spec),
    memoryProbe(spec),
    ...(maxProcesses ? [processesProbe(maxProcesses)] : []),
    timeoutProbe(spec),
    ...spec.tools.map(toolProbe),
  ];
}
