import type { Runtime } from "../runtime.js";
import { ACCEPTS } from "./facts.js";
import { planSprites } from "./plan.js";

export const sprites: Runtime = {
  isolation: "vm",
  imageKind: "provider",
  credentials: ["SPRITES_TOKEN", "SPRITE_TOKEN"],
  accepts: ACCEPTS,
  lacksProxy:
    "Sprites filters by name only, and its gateway for paths and secrets needs each client to use another base URL",
  plan: planSprites,
  driver: async () => (await import("./launch.js")).driver,
  testedAgainst:
    "The real @fly/sprites 0.1.0 and a loopback stand-in that runs commands in a local sandbox; never the live service.",
  handles: ["setup"],
  takesWork: true,
  isCloud: true,
  suits: ["sprite"],
};
