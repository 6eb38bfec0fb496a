import type { Sandbox as E2bSandbox, SandboxOpts } from "e2b";
import type { CreateRequest } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { createExactlyOne } from "../support/cloud/create.js";
import { cloudDriver } from "../support/cloud/driver.js";
import type { Client } from "./client.js";
import { findClient } from "./client.js";
import { spawnIn } from "./exec.js";
import { destroySandbox, inspectSandbox, listSandboxes } from "./fleet.js";
import { watchRetryAfter } from "./retry-after.js";

export const driver = cloudDriver({
  // The Hobby plan allows one create a second.
  createIntervalMs: 1000,

  findClient,

  async create(client, request: CreateRequest<SandboxOpts>) {
    const created = await createSandbox(client, request);
    const id = created.sandboxId;
    return {
      id,
      labels: request.labels,
      sizedBy: "vm",
      ownMounts: [],
      spawn: (command) => spawnIn(client, created, request.spec, command),
      inspect: () => inspectSandbox(client, id),
      destroy: () => destroySandbox(client, id),
    };
  },

  list: listSandboxes,
  destroy: (client, { id }) => destroySandbox(client, id),
});

function createSandbox(
  client: Client,
  { plan, labels, signal }: CreateRequest<SandboxOpts>,
): Promise<E2bSandbox> {
  const { options } = plan;
  const metadata = { ...options.metadata, ...toProviderLabels(labels) };
  const timeoutMs = client.settings.createTimeoutMs;
  const retryAfter = watchRetryAfter();
  return createExactlyOne<E2bSandbox>(client, {
    action: `create a sandbox from the template ${options.template}`,
    timeoutMs,
    signal,
    send: (cutOff) =>
      client.api.create({ ...options, metadata, requestTimeoutMs: timeoutMs, signal: cutOff }),
    retryAfterMs: retryAfter.take,
    // One that a failed create left cannot be adopted: that takes `connect`, which resets its lifetime.
    async destroyTwins(kept) {
      for (const { id } of await listSandboxes(client, labels)) {
        if (id !== kept?.sandboxId) await destroySandbox(client, id);
      }
    },
  }).finally(retryAfter.stop);
}
