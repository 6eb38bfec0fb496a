import type { NetworkPolicy, Sandbox } from "@vercel/sandbox";
import type { NamedImage } from "../../registry/image.js";
import {
  enforced,
  type FieldEnforcement,
  type Plan,
  partial,
  unbounded,
  unsupported,
} from "../runtime.js";
import type { Spec } from "../spec.js";
import { noHostMounts, rounded } from "../support/cloud/enforcement.js";
import { priceOf } from "../support/cloud/price.js";
import { switchedSetup } from "../support/cloud/setup.js";
import { imageName } from "../support/engine/plan.js";
import { planEgress } from "./egress.js";
import { HOBBY, MEMORY_PER_CPU_MB, MOST_PORTS, MOST_PRO_CPUS, PRICES } from "./facts.js";
import { brokeringOf, planNetwork, requestsOf } from "./rules.js";

type VercelOptions = NonNullable<Parameters<typeof Sandbox.create>[0]> & {
  /** No option of a create: the session has it for as long as set-up runs. */
  setupNetworkPolicy?: NetworkPolicy;
};

/** Vercel's defaults are open egress and a disk that is kept. The launch adds a name and tags. */
export function planVercel(spec: Spec) {
  const asked = spec.compute;
  const limits = sizeFor(asked);
  const egress = planNetwork(spec);
  const inSetup = spec.setup && planEgress(spec.setup.egress);
  const image = imageOf(spec.image);
  const forSize = limits.cpu > MOST_PRO_CPUS ? "Enterprise" : limits.cpu > HOBBY.cpu && "Pro";
  const forTime = asked.timeoutSeconds > HOBBY.timeoutSeconds && "Pro";
  const needing = (plan: string | false) => (plan ? `; this needs the ${plan} plan` : "");
  const booted = `Vercel boots ${image ? `${image} from its own registry` : "its default image"}`;
  return {
    options: {
      ...(image && { image }),
      resources: { vcpus: limits.cpu },
      timeout: asked.timeoutSeconds * 1000,
      persistent: false,
      networkPolicy: egress.policy,
      ports: [...spec.ingressPorts],
      env: { ...spec.env },
      ...(inSetup && { setupNetworkPolicy: inSetup.policy }),
    },
    enforcement: {
      image: spec.image?.digest
        ? partial(`${booted}, by name and not by digest`)
        : enforced(booted),
      cpu: rounded(asked.cpu, limits.cpu, "vCPU", `the VM's size${needing(forSize)}`),
      memory: rounded(
        asked.memoryMb,
        limits.memoryMb,
        "MiB",
        `each vCPU comes with ${MEMORY_PER_CPU_MB} MiB`,
      ),
      timeout: enforced(
        `Vercel stops the VM at its deadline, and sandpact never resumes it${needing(forTime)}`,
      ),
      egress: egress.enforcement,
      requests: requestsOf(spec),
      brokering: brokeringOf(spec),
      setup: inSetup && setupOf(spec, inSetup.enforcement),
      ingress: ingressOf(spec),
      mounts: noHostMounts(spec, "Vercel"),
      secrets: enforced(
        "only declared slots are passed, on a command's stdin; Vercel's command history gets no argument or output of it",
      ),
      capabilities: partial("Vercel drops none; they are confined by the VM"),
      root: spec.root
        ? enforced("commands run as root")
        : partial("commands run as a user who has sudo; root is confined by the VM"),
      disk: unbounded(
        `${asked.diskMb} MiB asked; Vercel fixes the size, and takes no option for it`,
      ),
      processes: unsupported("Vercel has no process limit"),
    },
    limits,
    price: priceOf(limits, PRICES),
  } satisfies Plan<VercelOptions>;
}

/** The smallest size that holds what was asked for. That it must be 1 or even is unverified. */
function sizeFor(asked: Spec["compute"]): { cpu: number; memoryMb: number } {
  const least = Math.max(asked.cpu, asked.memoryMb / MEMORY_PER_CPU_MB);
  const cpu = least <= 1 ? 1 : Math.ceil(least / 2) * 2;
  return { cpu, memoryMb: cpu * MEMORY_PER_CPU_MB };
}

/** Vercel takes no digest. */
function imageOf(image: NamedImage | undefined): string | undefined {
  return image && imageName({ source: image.source, tag: image.tag });
}

function setupOf({ ingressPorts }: Spec, egress: FieldEnforcement): FieldEnforcement {
  return ingressPorts.length > 0
    ? unsupported("Vercel gives each port its public URL at create, so set-up could be reached")
    : switchedSetup("Vercel", egress);
}

function ingressOf({ ingressPorts: { length } }: Spec): FieldEnforcement {
  if (length > MOST_PORTS) {
    return unsupported(`Vercel opens at most ${MOST_PORTS} ports, and this has ${length}`);
  }
  return enforced(
    length > 0 ? "only the listed ports get a URL, open to anyone" : "no port is open",
  );
}
