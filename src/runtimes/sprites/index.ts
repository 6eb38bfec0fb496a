import type { Runtime } from "../runtime.js";
import { ACCEPTS } from "./facts.js";
import { planSprites } from "./plan.js";

export const sprites: Runtime = {
  isolation: "vm",
  imageKind: "provider",
  credentials: ["SPRITES_TOKEN", "SPRITE_TOKEN"],
  accepts: ACCEPTS,
  plan: planSprites,
  driver: async () => (await import("./launch.js")).driver,
  testedAgainst: "The real @fly/sprites SDK against a loopback stand-in; never the live service.",
  isCloud: true,
  suits: ["sprite"],
};
