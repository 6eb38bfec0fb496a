import type { Runtime } from "../runtime.js";
import { ACCEPTS, fixedSize } from "./facts.js";
import { builtImage, planE2b } from "./plan.js";

export const e2b: Runtime = {
  isolation: "vm",
  imageKind: "provider",
  credentials: ["E2B_API_KEY", "E2B_ACCESS_TOKEN"],
  accepts: ACCEPTS,
  fixedSize,
  builtImage,
  suits: ["untrusted", "eval", "evals", "script", "ephemeral", "code interpreter"],
  testedAgainst:
    "The real SDK, 2.52.0 and 2.62.1, and a loopback stand-in, which runs the probes in a local sandbox.",
  handles: ["broker", "setup"],
  plan: planE2b,
  takesWork: true,
  driver: async () => (await import("./launch.js")).driver,
  isCloud: true,
};
