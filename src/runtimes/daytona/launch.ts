import type { CreateSandbox, Sandbox } from "@daytona/api-client";
import type { ExecuteRequest, ExecuteResponse } from "@daytona/toolbox-api-client";
import type { CreateRequest } from "../driver.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { fetchJson } from "../support/cloud/http.js";
import { polledSpawn, SCRIPT_SECONDS } from "../support/cloud/polled-exec.js";
import { type Client, findClient } from "./client.js";
import { createSandbox } from "./create.js";
import { destroySandbox, inspectSandbox, listSandboxes } from "./fleet.js";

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
    const run = (script: string) => runScript(client, created, script);
    const guest = { id, run, env: request.spec.env, dropsRoot: false };
    return {
      id,
      labels: request.labels,
      sizedBy: "cgroup",
      hasFilteredNetwork: true,
      hasWritableImage: true,
      ownMounts: OWN_MOUNTS,
      spawn: (command) => polledSpawn(client, guest, command),
      inspect: () => inspectSandbox(client, id),
      destroy: () => destroySandbox(client, id),
    };
  },

  list: listSandboxes,
  destroy: (client, { id }) => destroySandbox(client, id),
});

/** Daytona's exec has no stdin, so the script travels in a variable. */
async function runScript(client: Client, sandbox: Sandbox, script: string): Promise<string> {
  const body: ExecuteRequest = {
    command: 'printf %s "$SANDPACT_SCRIPT" | (unset SANDPACT_SCRIPT; exec sh -s)',
    envs: { SANDPACT_SCRIPT: script },
    timeout: SCRIPT_SECONDS,
  };
  const toolbox = `${sandbox.toolboxProxyUrl.replace(/\/+$/, "")}/${encodeURIComponent(sandbox.id)}`;
  const answer = await fetchJson<ExecuteResponse>(`${toolbox}/process/execute`, {
    method: "POST",
    authorization: `Bearer ${client.key}`,
    body,
    signal: AbortSignal.timeout(client.requestTimeoutMs),
  });
  return answer.result ?? "";
}
