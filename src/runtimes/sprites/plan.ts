import type {
  CreateSpriteOptions,
  NetworkPolicy,
  PrivilegesPolicy,
  ResourcesPolicy,
} from "@fly/sprites";
import { enforced, type Plan, partial, unbounded, unsupported } from "../runtime.js";
import type { Spec } from "../spec.js";
import { noHostMounts, rounded } from "../support/cloud/enforcement.js";
import { priceOf } from "../support/cloud/price.js";
import { switchedSetup } from "../support/cloud/setup.js";
import { planEgress } from "./egress.js";
import { CPUS, DISK_MB, PRICES } from "./facts.js";

/** What its calls take, in this order. The launch adds a name and labels. */
export interface SpritesOptions {
  readonly create: CreateSpriteOptions;
  readonly networkPolicy: NetworkPolicy;
  readonly resourcesPolicy: ResourcesPolicy;
  /** Left out where root is granted, since sudo is the way to it. */
  readonly privilegesPolicy?: PrivilegesPolicy;
  /** Takes the place of `networkPolicy` for as long as set-up runs. */
  readonly setupNetworkPolicy?: NetworkPolicy;
}

export function planSprites(spec: Spec): Plan<SpritesOptions> {
  const { cpu, memoryMb, diskMb = DISK_MB } = spec.compute;
  const egress = planEgress(spec.egress);
  const inSetup = spec.setup && planEgress(spec.setup.egress);
  const limits = { cpu: CPUS, memoryMb, diskMb: DISK_MB };
  return {
    options: {
      create: { urlSettings: { auth: "sprite" } },
      networkPolicy: { rules: egress.rules },
      resourcesPolicy: { memory: { limitMB: memoryMb, autoscale: false } },
      ...(!spec.root && { privilegesPolicy: { noNewPrivileges: true } }),
      ...(inSetup && { setupNetworkPolicy: { rules: inSetup.rules } }),
    },
    enforcement: {
      image: spec.image
        ? partial(`every sprite boots the same base image, whatever ${spec.image.source} names`)
        : enforced("every sprite boots the same base image"),
      cpu: rounded(cpu, CPUS, "vCPU", "every sprite has the same number"),
      memory: unbounded(
        "a limit is asked for after create, with autoscaling off; Sprites documents no such limit and its VM shows more, so only a cgroup limit that boot sees proves it",
      ),
      timeout: unsupported(
        "a sprite has no lifetime: if sandpact is killed outright, it stays until it is reaped",
      ),
      egress: egress.enforcement,
      setup: inSetup && switchedSetup("the sprite", inSetup.enforcement),
      ingress: partial("no public traffic, but any port can be reached with the account's token"),
      mounts: noHostMounts(spec, "Sprites"),
      secrets: enforced(
        "only declared slots are passed, on a command's stdin and never in its URL",
      ),
      capabilities: partial("none is dropped; they are confined by the VM"),
      root: spec.root
        ? enforced("commands run as a user who has sudo")
        : partial(
            "noNewPrivileges is set after create to stop the user's sudo; that it does is unverified, so boot tests it, and root is confined by the VM",
          ),
      disk: rounded(diskMb, DISK_MB, "MiB", "every sprite has the same disk"),
      processes: unsupported("Sprites has no process limit"),
    },
    limits,
    price: priceOf(limits, PRICES),
  };
}
