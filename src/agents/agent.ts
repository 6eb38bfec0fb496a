import type { Preset } from "./preset.js";

/** All that sandpact knows of one coding agent. */
export interface Agent {
  readonly preset: Preset;
}
