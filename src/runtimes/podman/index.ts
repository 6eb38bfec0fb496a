import * as options from "../../generated/podman-options.js";
import type { Runtime } from "../runtime.js";
import { ACCEPTS, builtImage, planContainer } from "../support/engine/plan.js";
import { planning } from "./plan.js";

export const podman: Runtime = {
  isolation: "container",
  imageKind: "container",
  options,
  accepts: ACCEPTS,
  builtImage,
  suits: ["rootless"],
  testedAgainst:
    "Real Podman as root, on this machine and over TCP with no shared files, with busybox and Debian images; rootless in a Debian VM with cgroup v2.",
  plan: (spec) => planContainer(spec, planning),
  takesWork: true,
  isRelayed: true,
  handles: ["request", "broker", "setup"],
  driver: async () => (await import("./launch.js")).driver,
};
