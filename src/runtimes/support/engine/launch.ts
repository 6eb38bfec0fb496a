import type { CreateRequest, Driver } from "../../driver.js";
import { notBuilt } from "../build.js";
import { listRunFolders } from "../run-folder.js";
import { buildImage } from "./build.js";
import { Cli } from "./cli.js";
import { containerName, isNamedForRun, listLabelled } from "./containers.js";
import type { Engine } from "./engine.js";
import { diagnoseEngine, hostOf } from "./host.js";
import { inspectImage, obtainImage } from "./image.js";
import { planContainer, type RunOptions, SCRATCH_FOLDERS } from "./plan.js";
import { EngineSandbox, removeSandbox } from "./sandbox.js";
import { survivingSpec } from "./volumes.js";

/** How long an abandoned sandbox stays open, should the process that saves its work be killed too. */
const ATTACHED_SECONDS = 900;

export function engineDriver(engine: Engine): Driver<RunOptions> {
  const sandboxFor = async (
    cli: Cli,
    request: Omit<CreateRequest<RunOptions>, "root" | "hidden">,
  ) => {
    const { plan, spec, mounts, signal } = request;
    if (spec.build && !(await inspectImage(cli, plan.options.image)))
      throw notBuilt(engine.name, spec);
    const covered = [...SCRATCH_FOLDERS, ...mounts.map(({ guestPath }) => guestPath)];
    const declared = await obtainImage(cli, plan.options.image, signal);
    signal.throwIfAborted();
    const imageVolumes = declared.filter((path) => !covered.includes(path));
    return new EngineSandbox(engine, cli, request, imageVolumes, await hostOf(engine, cli));
  };

  return {
    diagnose: (machine) => diagnoseEngine(engine, machine),

    async create(request, machine) {
      const cli = new Cli(engine.name, machine);
      const sandbox = await sandboxFor(cli, request);
      await sandbox.create().catch(async (error) => {
        // The first failure is the one to tell. The caller's sweep reports whatever is left.
        await sandbox.destroy().catch(() => {});
        throw error;
      });
      return sandbox;
    },

    build: (request, machine) => buildImage(engine, new Cli(engine.name, machine), request),

    async attach({ labels }, machine) {
      const cli = new Cli(engine.name, machine);
      const spec = await survivingSpec(cli, labels);
      if (!spec) return undefined;
      const plan = planContainer(spec, engine.planning);
      const { signal } = new AbortController();
      const sandbox = await sandboxFor(cli, { plan, spec, labels, mounts: [], signal });
      await sandbox.reopen(ATTACHED_SECONDS);
      return sandbox;
    },

    async list(filter, machine) {
      const cli = new Cli(engine.name, machine);
      const kinds = cli.isInstalled ? (["container", "volume"] as const) : [];
      const parts = await Promise.all(kinds.map((kind) => listLabelled(engine, cli, kind, filter)));
      const all = [...listRunFolders(engine.name, filter), ...parts.flat().filter(isNamedForRun)];
      const byRun = new Map(all.map(({ labels }) => [labels.run, labels]));
      return [...byRun].map(([run, labels]) => ({ id: containerName(run), labels }));
    },

    destroy: ({ labels }, machine) => removeSandbox(engine, new Cli(engine.name, machine), labels),
  };
}
