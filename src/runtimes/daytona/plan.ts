import type { CreateSandbox } from "@daytona/api-client";
import type { DaytonaOptions } from "../../generated/types.js";
import { enforced, type FieldEnforcement, type Plan, partial, unsupported } from "../runtime.js";
import type { Spec } from "../spec.js";
import { noHostMounts, rounded } from "../support/cloud/enforcement.js";
import { priceOf } from "../support/cloud/price.js";
import { imageName } from "../support/engine/plan.js";
import { planEgress } from "./egress.js";
import { DEFAULT_DISK_GIB, PRICES, USUAL_MOST } from "./facts.js";

export function planDaytona(spec: Spec): Plan<CreateSandbox> {
  const asked = spec.compute;
  const { region }: DaytonaOptions = spec.options ?? {};
  const cpu = Math.ceil(asked.cpu);
  const memory = Math.ceil(asked.memoryMb / 1024);
  const disk = asked.diskMb ? Math.ceil(asked.diskMb / 1024) : DEFAULT_DISK_GIB;
  const ttlMinutes = Math.max(1, Math.ceil(asked.timeoutSeconds / 60));
  const limits = { cpu, memoryMb: memory * 1024, timeoutSeconds: ttlMinutes * 60 };
  const image = imageName(spec.image);
  const egress = planEgress(spec.egress);
  const quota = (amount: number, most: number) =>
    `Daytona sets a quota${amount > most ? ", if the account's ceiling has been raised" : ""}`;
  return {
    options: {
      // Only a sandbox that is built from an image can be given a size. The image's own entrypoint
      // would start before the network rules.
      buildInfo: { dockerfileContent: `FROM ${image}\nENTRYPOINT ["sleep", "infinity"]\n` },
      ...(region && { target: region }),
      cpu,
      memory,
      disk,
      ttlMinutes,
      // The idle timer would stop a quiet sandbox before its deadline.
      autoStopInterval: 0,
      autoDeleteInterval: 0,
      public: false,
      ...egress.network,
      env: { ...spec.env },
      labels: { "sandpact.template": spec.id },
    },
    enforcement: {
      image: enforced(`Daytona builds the sandbox from ${image}, without its entrypoint`),
      cpu: rounded(asked.cpu, cpu, "vCPU", quota(cpu, USUAL_MOST.cpu)),
      memory: rounded(asked.memoryMb, limits.memoryMb, "MiB", quota(memory, USUAL_MOST.memoryGib)),
      disk: rounded(
        asked.diskMb ?? disk * 1024,
        disk * 1024,
        "MiB",
        quota(disk, USUAL_MOST.diskGib),
      ),
      timeout: rounded(
        asked.timeoutSeconds,
        limits.timeoutSeconds,
        "s",
        "Daytona destroys the sandbox at its deadline",
      ),
      egress: egress.enforcement,
      ingress: partial("nothing is public, but any port can be reached with a preview token"),
      mounts: noHostMounts(spec, "Daytona"),
      secrets: enforced("only declared slots are passed, with a command and never at create"),
      capabilities: unsupported("Daytona drops none, and its containers are privileged"),
      root: rootOf(spec),
      processes: unsupported("Daytona has no process limit"),
    },
    limits: { ...limits, ...(asked.diskMb && { diskMb: disk * 1024 }) },
    price: priceOf(limits, PRICES, Math.max(0, disk - PRICES.freeDiskGib) * PRICES.perDiskGibHour),
  };
}

function rootOf({ root }: Spec): FieldEnforcement {
  return root
    ? enforced("commands run as the image's user, who may be root")
    : unsupported("commands run as the image's user, and Daytona cannot rule out root");
}
