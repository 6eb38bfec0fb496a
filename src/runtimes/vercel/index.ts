import type { Runtime } from "../runtime.js";
import { ACCEPTS } from "./facts.js";
import { planVercel } from "./plan.js";

export const vercel: Runtime = {
  isolation: "vm",
  imageKind: "provider",
  credentials: ["VERCEL_TOKEN", "VERCEL_OIDC_TOKEN"],
  accepts: ACCEPTS,
  plan: planVercel,
  driver: async () => (await import("./launch.js")).driver,
  testedAgainst:
    "The real @vercel/sandbox SDK against a loopback stand-in; never the live service.",
  isCloud: true,
  suits: ["nextjs"],
};
