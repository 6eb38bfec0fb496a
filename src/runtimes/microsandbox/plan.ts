import type { NetworkPolicy } from "microsandbox";
import { formatHostPath } from "../../envelope/host-path.js";
import { enforced, type Plan, partial, unsupported } from "../runtime.js";
import type { Spec } from "../spec.js";
import { rounded } from "../support/cloud/enforcement.js";
import { imageName } from "../support/engine/plan.js";
import { localEnforcement, OWN_MACHINE } from "../support/local-plan.js";
import { planNetwork } from "./network.js";

/** The arguments for the SDK's builder, each under its method's name. */
export interface MicrosandboxOptions {
  readonly image: string;
  readonly cpus: number;
  readonly memory: number;
  readonly rootDisk?: number;
  readonly maxDuration: number;
  readonly ephemeral: true;
  readonly security: "restricted";
  readonly user: string;
  readonly envs: Readonly<Record<string, string>>;
  readonly network: NetworkPolicy | null;
  readonly ports: readonly number[];
  readonly volumes: readonly { hostPath: string; guestPath: string; readonly: boolean }[];
}

/** The SDK's `image()` would share such a folder with the VM as its root, with no gate. */
const HOST_PATH = /^[./~]/;

export function planMicrosandbox(spec: Spec): Plan<MicrosandboxOptions> {
  const { cpu, memoryMb, diskMb, timeoutSeconds } = spec.compute;
  // The SDK would cut a fraction off without a word.
  const cpus = Math.ceil(cpu);
  const image = imageName(spec.image);
  const network = planNetwork(spec);
  return {
    options: {
      image,
      cpus,
      memory: memoryMb,
      rootDisk: diskMb,
      maxDuration: timeoutSeconds,
      ephemeral: true,
      security: "restricted",
      user: spec.root ? "0:0" : "1000:1000",
      envs: { ...(!spec.root && { HOME: "/tmp" }), ...spec.env },
      network: network.policy,
      ports: spec.ingressPorts,
      volumes: spec.mounts.map(({ path, guestPath, mode }) => ({
        hostPath: formatHostPath(path),
        guestPath,
        readonly: mode === "ro",
      })),
    },
    enforcement: {
      image: HOST_PATH.test(image)
        ? unsupported("a host path cannot be the image; name a container image")
        : enforced(`microsandbox boots the container image ${image}`),
      cpu: rounded(cpu, cpus, "vCPU", "the VM's size"),
      memory: enforced("the VM has that much memory"),
      disk: enforced("the size of the VM's writable layer"),
      processes: unsupported("microsandbox has no process limit for a whole VM"),
      timeout: enforced("microsandbox stops the VM at its deadline"),
      egress: network.enforcement,
      ingress: enforced(
        spec.ingressPorts.length === 0
          ? "no port is published"
          : "only the listed ports are published, on this machine's 127.0.0.1",
      ),
      mounts: localEnforcement(spec).mounts,
      secrets: enforced(
        "only declared slots are passed, with a command and never in the saved config",
      ),
      capabilities: partial("microsandbox has no list of them; they are confined by the VM"),
      root: enforced(
        spec.root
          ? "commands run as root in the VM"
          : "commands run as an ordinary user, and cannot gain privileges",
      ),
    },
    limits: { cpu: cpus },
    price: OWN_MACHINE,
  };
}
