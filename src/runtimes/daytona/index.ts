import * as options from "../../generated/daytona-options.js";
import type { Runtime } from "../runtime.js";
import { ACCEPTS } from "./facts.js";
import { planDaytona } from "./plan.js";

export const daytona: Runtime = {
  isolation: "container",
  imageKind: "container",
  credentials: ["DAYTONA_API_KEY"],
  options,
  accepts: ACCEPTS,
  suits: ["workspace", "remote"],
  lacksProxy:
    "Daytona cannot filter by method or path, and its own secrets go into any header and outlive the sandbox",
  plan: planDaytona,
  takesWork: true,
  driver: async () => (await import("./launch.js")).driver,
  isCloud: true,
  testedAgainst:
    "Daytona's own API and toolbox clients, and a loopback stand-in; never Daytona's cloud.",
};
