import type { CreateSandbox } from "@daytona/api-client";
import type { CreateRequest } from "../driver.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { endingSince } from "../support/cloud/end-since.js";
import { retry } from "../support/cloud/failure.js";
import { polledSpawn } from "../support/cloud/polled-exec.js";
import { findClient } from "./client.js";
import { createSandbox } from "./create.js";
import { destroySandbox, inspectSandbox, listSandboxes } from "./fleet.js";
import { openToolbox } from "./toolbox.js";

/** Daytona's agent, and what Docker and Sysbox give every container. */
const OWN_MOUNTS = [
  ...["/usr/local/bin/daytona", "/usr/local/lib/daytona-computer-use"],
  ...["/etc/hosts", "/etc/hostname", "/etc/resolv.conf"],
  ...["/var/lib/docker", "/var/lib/kubelet", "/var/lib/k0s", "/var/lib/rancher"],
  ...["/var/lib/buildkit", "/var/lib/containerd", "/usr/src", "/lib/modules", "/usr/lib/modules"],
];

export const driver = cloudDriver({
  findClient,

  async create(client, request: CreateRequest<CreateSandbox>, machine) {
    const created = await createSandbox(client, request, machine.env.DAYTONA_TARGET || undefined);
    const { id } = created;
    const toolbox = await openToolbox(client, created);
    const guest = { id, ...toolbox, env: request.spec.env, dropsRoot: false };
    return {
      id,
      labels: request.labels,
      sizedBy: "cgroup",
      hasFilteredNetwork: true,
      hasWritableImage: true,
      ownMounts: OWN_MOUNTS,
      spawn: (command) => polledSpawn(client, guest, command),
      // In one request, since it would end the polls of a command too.
      endPhase: endingSince((script) =>
        retry(client, `end the processes of ${id}`, () => toolbox.run(script)),
      ),
      inspect: () => inspectSandbox(client, id),
      destroy: () => destroySandbox(client, id),
    };
  },

  list: listSandboxes,
  destroy: (client, { id }) => destroySandbox(client, id),
});
