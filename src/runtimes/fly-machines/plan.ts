import type { FlyMachinesOptions } from "../../generated/types.js";
import { enforced, type Plan, partial, unbounded, unsupported } from "../runtime.js";
import type { Spec } from "../spec.js";
import { noHostMounts, rounded } from "../support/cloud/enforcement.js";
import { priceOf } from "../support/cloud/price.js";
import { imageName } from "../support/engine/plan.js";
import type { MachineConfig, Rule } from "./api.js";
import {
  MEMORY_STEP_MB,
  MOST_CPUS,
  MOST_MEMORY_PER_CPU_MB,
  PRICES,
  ROOT_DISK_MB,
  SHARED_CPUS,
} from "./facts.js";
import { planNetwork } from "./network.js";

/** The bodies of the two requests. The launch adds names and labels, which tie one to the other. */
export interface FlyOptions {
  readonly app?: string;
  readonly networkPolicy: { readonly rules: readonly Rule[] };
  readonly machine: { readonly region?: string; readonly config: MachineConfig };
}

export function planFly(spec: Spec): Plan<FlyOptions> {
  const { app, region }: FlyMachinesOptions = spec.options ?? {};
  const asked = spec.compute;
  const limits = sizeFor(asked);
  const image = imageName(spec.image);
  const { rules, egress, ingress } = planNetwork(spec);
  // Fly has no deadline, but destroys a machine whose main process has ended.
  const exec = ["/bin/sleep", String(asked.timeoutSeconds)];
  const config: MachineConfig = {
    image,
    guest: { cpu_kind: "shared", cpus: limits.cpu, memory_mb: limits.memoryMb },
    env: { ...spec.env },
    init: { exec },
    processes: [{ exec, ignore_app_secrets: true }],
    restart: { policy: "no" },
    auto_destroy: true,
  };
  return {
    options: {
      ...(app && { app }),
      networkPolicy: { rules },
      machine: { ...(region && { region }), config },
    },
    enforcement: {
      image: enforced(`Fly boots ${image}, without its entrypoint`),
      cpu: rounded(asked.cpu, limits.cpu, "vCPU", "the VM's size, in shared vCPUs"),
      memory: rounded(asked.memoryMb, limits.memoryMb, "MiB", "the VM's size"),
      timeout: (spec.root ? unbounded : partial)(
        "the deadline is a timer in the guest, which root there can defeat",
      ),
      egress,
      ingress,
      mounts: noHostMounts(spec, "Fly"),
      secrets: partial(
        "only declared slots are passed, with a command; Fly is told to leave out the app's secrets, which is unverified, so use an app that has none",
      ),
      capabilities: partial("Fly drops none; they are confined by the VM"),
      root: spec.root
        ? enforced("commands run as Fly starts them, which may be as root")
        : partial("commands do not run as root, but the VM has one; it is confined by the VM"),
      disk: rounded(
        asked.diskMb ?? ROOT_DISK_MB,
        ROOT_DISK_MB,
        "MiB",
        "Fly's limit on a root disk",
      ),
      processes: unsupported("Fly has no process limit"),
    },
    limits: { ...limits, ...(asked.diskMb && { diskMb: ROOT_DISK_MB }) },
    price: priceOf(limits, PRICES),
  };
}

/** The smallest size that holds what was asked for. Memory and vCPUs bound each other. */
function sizeFor(asked: Spec["compute"]): { cpu: number; memoryMb: number } {
  const least = Math.max(asked.cpu, asked.memoryMb / MOST_MEMORY_PER_CPU_MB);
  const cpu = SHARED_CPUS.find((count) => count >= least) ?? MOST_CPUS;
  const steps = Math.max(cpu, Math.ceil(asked.memoryMb / MEMORY_STEP_MB));
  return { cpu, memoryMb: steps * MEMORY_STEP_MB };
}
