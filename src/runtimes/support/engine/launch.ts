import { messageOf } from "../../../finding/error.js";
import type { Driver } from "../../driver.js";
import { listRunFolders, removeRunFolder } from "../run-folder.js";
import { Cli } from "./cli.js";
import { listContainers, removeContainer } from "./containers.js";
import { createContainer } from "./create.js";
import type { Engine } from "./engine.js";

export function engineDriver(engine: Engine): Driver {
  return {
    async diagnose(machine) {
      const { ask } = new Cli(engine.name, machine);
      try {
        const ignored = await engine.ignoredLimits(ask);
        const caveats = ignored.map(
          (limit) => `${limit} limits are ignored: the engine has no cgroup for them`,
        );
        if (await engine.isRemote(ask)) {
          caveats.push("the engine runs on another machine, so mounts and egress are refused");
        }
        return { lacks: [], caveats };
      } catch (error) {
        return { lacks: [messageOf(error)], caveats: [] };
      }
    },

    create: (request, machine) => createContainer(engine, new Cli(engine.name, machine), request),

    async list(filter, machine) {
      const cli = new Cli(engine.name, machine);
      const containers = cli.isInstalled ? await listContainers(engine, cli, filter) : [];
      const all = [...listRunFolders(engine.name, filter), ...containers];
      return [...new Map(all.map((sandbox) => [sandbox.id, sandbox])).values()];
    },

    async destroy(sandbox, machine) {
      await removeContainer(engine, new Cli(engine.name, machine), sandbox);
      removeRunFolder(sandbox.labels.run);
    },
  };
}
