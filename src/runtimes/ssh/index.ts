import * as options from "../../generated/ssh-options.js";
import type { Runtime } from "../runtime.js";
import { planSsh } from "./plan.js";

export const ssh: Runtime = {
  isolation: "process",
  imageKind: "folder",
  options,
  testedAgainst: "A real OpenSSH server on loopback, with real bubblewrap behind it.",
  suits: ["bare metal"],
  plan: planSsh,
  takesWork: true,
  isRelayed: true,
  handles: ["request", "broker", "setup"],
  driver: async () => (await import("./launch.js")).driver,
};
