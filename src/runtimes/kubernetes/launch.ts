import { messageOf } from "../../finding/error.js";
import type { Driver } from "../driver.js";
import { type ExecTransport, spawnThrough } from "../support/engine/exec.js";
import { SCRATCH_FOLDERS } from "../support/engine/plan.js";
import { withOddVariables } from "../support/odd-variables.js";
import { findCluster } from "./cluster.js";
import { createSandbox } from "./create.js";
import { deletePod, destroySandbox, listSandboxes, readPod } from "./fleet.js";
import { CONTAINER, type Manifests } from "./manifests.js";

const KUBELET_MOUNTS = ["/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/dev/termination-log"];

export const driver: Driver<Manifests> = {
  async diagnose(machine) {
    const lacks = await findCluster(machine).then(
      () => [],
      (error) => [messageOf(error)],
    );
    return { lacks, caveats: [] };
  },

  async create(request, machine) {
    const cluster = await findCluster({ ...machine, options: request.spec.options });
    const id = await createSandbox(cluster, request);
    const transport: ExecTransport = {
      cli: cluster.cli,
      execArgs: cluster.args("exec", "--stdin", `--container=${CONTAINER}`, `pod/${id}`, "--"),
      env: {},
      killAll: (timeoutMs) => deletePod(cluster, id, timeoutMs),
    };
    return {
      id,
      labels: request.labels,
      sizedBy: "cgroup",
      hasFilteredNetwork: true,
      ownMounts: [...KUBELET_MOUNTS, ...SCRATCH_FOLDERS],
      spawn: (command) =>
        spawnThrough(transport, {
          ...command,
          argv: withOddVariables(request.spec.env, command.argv),
        }),
      inspect: async () => ({
        lifetimeSeconds: (await readPod(cluster, id)).spec.activeDeadlineSeconds,
      }),
      imageId: async () =>
        (await readPod(cluster, id)).status.containerStatuses?.[0]?.imageID || undefined,
      destroy: () => destroySandbox(cluster, id),
    };
  },

  list: async (filter, machine) => listSandboxes(await findCluster(machine), filter),
  destroy: async ({ id }, machine) => destroySandbox(await findCluster(machine), id),
};
