import { engine } from "../docker/launch.js";
import type { Driver } from "../driver.js";
import { Cli } from "../support/engine/cli.js";
import { engineDriver } from "../support/engine/launch.js";
import { createDevcontainer } from "./create.js";
import { listRuns, removeRun } from "./leftovers.js";
import { findTool, NO_TOOL } from "./tool.js";

export const driver: Driver = {
  async diagnose(machine) {
    const { lacks, caveats } = await engineDriver(engine).diagnose(machine);
    return { lacks: [...lacks, ...(findTool(machine) ? [] : [NO_TOOL])], caveats };
  },
  create: createDevcontainer,
  list: (filter, machine) => listRuns(new Cli(engine.name, machine), filter),
  destroy: ({ labels }, machine) => removeRun(new Cli(engine.name, machine), labels),
};
