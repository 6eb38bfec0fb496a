import { basename, dirname, join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { engine } from "../docker/launch.js";
import type { CreateRequest, Machine, Sandbox } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { Cli } from "../support/engine/cli.js";
import { containerName, inspectContainer } from "../support/engine/containers.js";
import { ENGINE_MOUNTS, inspect } from "../support/engine/create.js";
import { execIn } from "../support/engine/exec.js";
import { obtainImage } from "../support/engine/image.js";
import { createRunFolder, runFolder } from "../support/run-folder.js";
import { type Copy, makeCopy, placeCopy } from "./copy.js";
import { type Deadline, watchDeadline } from "./deadline.js";
import { removeRun } from "./leftovers.js";
import { callTool } from "./tool.js";
import { type Merged, vetFile, vetMerged } from "./vet.js";

const INIT_MOUNTS = ["/sbin/docker-init", "/usr/sbin/docker-init"];

interface Started {
  readonly containerId: string;
  readonly remoteUser: string;
  readonly remoteWorkspaceFolder: string;
  readonly mergedConfiguration: { readonly remoteEnv?: Readonly<Record<string, string | null>> };
}

export async function createDevcontainer(
  request: CreateRequest,
  machine: Machine,
): Promise<Sandbox> {
  const { spec, labels, signal } = request;
  const cli = new Cli(engine.name, machine);
  if (await engine.isRemote(cli.ask))
    throw new SandpactError(
      "provider",
      "docker runs on another machine, and the copy of the root is on this one",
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
    const { Mounts, State } = await inspectContainer(cli, id);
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
    return {
      id: containerName(labels.run),
      labels,
      sizedBy: "cgroup",
      ownMounts: [...ENGINE_MOUNTS, ...INIT_MOUNTS, ...volumes],
      exec: (each) => execIn({ cli, id, user, workdir, folder, env }, each),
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
