import { messageOf } from "../../finding/error.js";
import type { Driver } from "../driver.js";
import { SCRATCH_FOLDERS } from "../support/engine/plan.js";
import { withOddVariables } from "../support/odd-variables.js";
import { findCluster } from "./cluster.js";
import { createSandbox } from "./create.js";
import { execInPod } from "./exec.js";
import { destroySandbox, listSandboxes, readPod } from "./fleet.js";

const KUBELET_MOUNTS = ["/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/dev/termination-log"];

export const driver: Driver = {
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
    return {
      id,
      labels: request.labels,
      sizedBy: "cgroup",
      hasFilteredNetwork: true,
      ownMounts: [...KUBELET_MOUNTS, ...SCRATCH_FOLDERS],
      exec: (command) =>
        execInPod(cluster, id, {
          ...command,
          argv: withOddVariables(request.spec.env, command.argv),
        }),
      inspect: async () => ({
        lifetimeSeconds: (await readPod(cluster, id)).spec.activeDeadlineSeconds,
      }),
      destroy: () => destroySandbox(cluster, id),
    };
  },

  list: async (filter, machine) => listSandboxes(await findCluster(machine), filter),
  destroy: async ({ id }, machine) => destroySandbox(await findCluster(machine), id),
};
