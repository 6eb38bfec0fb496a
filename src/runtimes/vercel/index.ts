import type { Runtime } from "../runtime.js";
import { ACCEPTS } from "./facts.js";
import { planVercel } from "./plan.js";

export const vercel: Runtime = {
  isolation: "vm",
  imageKind: "provider",
  credentials: ["VERCEL_TOKEN", "VERCEL_OIDC_TOKEN"],
  accepts: ACCEPTS,
  handles: ["request", "broker", "setup"],
  plan: planVercel,
  driver: async () => (await import("./launch.js")).driver,
  testedAgainst:
    "The real @vercel/sandbox, 3.9.1 and 5.0.0, and a loopback stand-in that runs commands in a local sandbox; never the live service.",
  takesWork: true,
  isCloud: true,
  suits: ["nextjs"],
};
