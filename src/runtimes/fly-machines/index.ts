import * as options from "../../generated/fly-machines-options.js";
import type { Runtime } from "../runtime.js";
import { ACCEPTS } from "./facts.js";
import { planFly } from "./plan.js";

export const flyMachines: Runtime = {
  isolation: "vm",
  imageKind: "container",
  credentials: ["FLY_API_TOKEN", "FLY_ACCESS_TOKEN"],
  options,
  accepts: ACCEPTS,
  suits: ["fly", "daemon", "server", "websocket", "long-running", "scraper"],
  lacksProxy:
    "Fly filters by port only, so nothing outside the VM reads a request or sets a header",
  plan: planFly,
  lacksForWork:
    "a sure way to pass a secret: its exec takes no variables, flyctl has dropped its `stdin` field, and Fly does not say whether that is logged",
  driver: async () => (await import("./launch.js")).driver,
  isCloud: true,
  testedAgainst: "A loopback stand-in written from Fly's documentation; never Fly's cloud.",
};
