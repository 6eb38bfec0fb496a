import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { engine } from "../docker/launch.js";
import type { CreateRequest, Driver, Instance, Machine } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { Cli } from "../support/engine/cli.js";
import {
  containerName,
  imageDigestOf,
  inspect,
  inspectContainer,
} from "../support/engine/containers.js";
import type { Container } from "../support/engine/engine.js";
import { engineTransport, spawnThrough } from "../support/engine/exec.js";
import { diagnoseEngine, hostOf, unboundNotes } from "../support/engine/host.js";
import { obtainImage } from "../support/engine/image.js";
import { ENGINE_MOUNTS } from "../support/engine/mounts.js";
import { requireSameFiles } from "../support/engine/same-files.js";
import { createRunFolder, runFolder } from "../support/run-folder.js";
import { type Copy, makeCopy, placeCopy } from "./copy.js";
import { type Deadline, watchDeadline } from "./deadline.js";
import { listRuns, removeRun } from "./leftovers.js";
import { callTool, findTool, NO_TOOL } from "./tool.js";
import { type Merged, vetFile, vetMerged } from "./vet.js";

const INIT_MOUNTS = ["/sbin/docker-init", "/usr/sbin/docker-init"];

interface Started {
  readonly containerId: string;
  readonly remoteUser: string;
  readonly remoteWorkspaceFolder: string;
  readonly mergedConfiguration: { readonly remoteEnv?: Readonly<Record<string, string | null>> };
}

export const driver: Driver = {
  async diagnose(machine) {
    const { lacks, caveats } = await diagnoseEngine(engine, machine);
    return { lacks: [...lacks, ...(findTool(machine) ? [] : [NO_TOOL])], caveats };
  },
  create: createDevcontainer,
  list: (filter, machine) => listRuns(new Cli(engine.name, machine), filter),
  destroy: ({ labels }, machine) => removeRun(new Cli(engine.name, machine), labels),
};

async function createDevcontainer(request: CreateRequest, machine: Machine): Promise<Instance> {
  const { spec, labels, signal } = request;
  const cli = new Cli(engine.name, machine);
  const host = await hostOf(engine, cli);
  // The tool runs the file's commands before its mounts can be looked at.
  if (host.isRemote)
    throw new SandpactError(
      "provider",
      "docker runs on another machine, and the copy of the project is on this one; use the docker runtime, which needs no shared folder",
    );

  const copy = placeCopy(request);
  const folder = createRunFolder("devcontainer", labels, { workspace: copy.workspace });
  let deadline: Deadline | undefined;
  const destroy = async () => {
    try {
      await removeRun(cli, labels);
    } catch (error) {
      deadline?.leave();
      throw error;
    }
    await deadline?.stop();
  };
  try {
    makeCopy(copy, request);
    const call = <Result>(...args: string[]) =>
      callTool<Result>([...args, ...commonFlags(copy, request)], copy.workspace, request, machine);
    const image = vetFile(copy, request, machine);
    if (image) await obtainImage(cli, image, signal);
    vetMerged(await call<Merged>("read-configuration"), copy, request, machine);

    deadline = watchDeadline(cli, request);
    const started = await call<Started>("up");
    const { containerId: id, remoteUser: user, remoteWorkspaceFolder: workdir } = started;
    const container = await inspectContainer(cli, id);
    const { Mounts, State } = container;
    const remoteEnv = Object.entries(started.mergedConfiguration.remoteEnv ?? {});
    const env = {
      ...spec.env,
      ...Object.fromEntries(
        remoteEnv.flatMap(([name, value]) => (value === null ? [] : [[name, value]])),
      ),
    };
    const volumes = Mounts.flatMap(({ Type, Destination }) =>
      Type === "volume" ? Destination : [],
    );
    const transport = engineTransport(cli, { id, user, workdir }, { folder, env });
    const asRoot = engineTransport(cli, { id, user: "0", workdir: "/" }, { folder, env: {} });
    await requireSameFiles(asRoot, bindsOf(Mounts), host);
    return {
      id: containerName(labels.run),
      labels,
      notes: unboundNotes(host, spec),
      sizedBy: "cgroup",
      ownMounts: [...ENGINE_MOUNTS, ...INIT_MOUNTS, ...volumes],
      spawn: (command) => spawnThrough(transport, command),
      imageId: async () => imageDigestOf(container),
      async inspect() {
        const [sizes, endsAt] = await Promise.all([inspect(engine, cli, id), deadline?.read()]);
        return {
          ...sizes,
          lifetimeSeconds: endsAt && (endsAt - Date.parse(State.StartedAt)) / 1000,
        };
      },
      destroy,
    };
  } catch (error) {
    // The first failure is the one to tell. The caller's sweep reports whatever is left.
    await destroy().catch(() => {});
    throw error;
  }
}

/** Those of this machine's files and folders. Docker Desktop may give a path of its own VM instead. */
function bindsOf(mounts: Container["Mounts"]) {
  return mounts.flatMap(({ Type, Source, Destination, RW }) => {
    const found = Type === "bind" ? statSync(Source, { throwIfNoEntry: false }) : undefined;
    if (!found?.isDirectory() && !found?.isFile()) return [];
    return { realPath: Source, guestPath: Destination, mode: RW ? "rw" : "ro" } as const;
  });
}

function commonFlags({ workspace, file }: Copy, { labels }: CreateRequest): string[] {
  // `--config` takes only the two usual names.
  const config = /^\.?devcontainer\.json$/.test(basename(file))
    ? [`--config=${file}`]
    : [`--config=${join(dirname(file), "devcontainer.json")}`, `--override-config=${file}`];
  return [
    `--workspace-folder=${workspace}`,
    ...config,

    `--user-data-folder=${join(runFolder(labels.run), "data")}`,
    "--include-merged-configuration",
    ...Object.entries(toProviderLabels(labels)).map(
      ([name, value]) => `--id-label=${name}=${value}`,
    ),
  ];
}
