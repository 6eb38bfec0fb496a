import * as options from "../../generated/docker-options.js";
import type { Runtime } from "../runtime.js";
import { ACCEPTS, builtImage, planContainer } from "../support/engine/plan.js";
import { planning } from "./plan.js";

export const docker: Runtime = {
  isolation: "container",
  imageKind: "container",
  options,
  accepts: ACCEPTS,
  builtImage,
  suits: ["container", "dockerfile"],
  testedAgainst:
    "A real Docker daemon, on this machine and over TCP with no shared files, with busybox and Debian images.",
  plan: (spec) => planContainer(spec, planning),
  takesWork: true,
  isRelayed: true,
  handles: ["request", "broker", "setup"],
  driver: async () => (await import("./launch.js")).driver,
};
