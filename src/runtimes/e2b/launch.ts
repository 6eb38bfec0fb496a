import type { Sandbox as E2bSandbox, SandboxOpts } from "e2b";
import { messageOf } from "../../finding/error.js";
import type { Command, CreateRequest } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { createExactlyOne } from "../support/cloud/create.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { headerRules } from "./brokering.js";
import type { Client } from "./client.js";
import { findClient } from "./client.js";
import { addToHosts, dnsWith } from "./dns.js";
import type { E2bOptions } from "./egress.js";
import { spawnIn } from "./exec.js";
import { destroySandbox, inspectSandbox, listSandboxes, requireQuietEnvd } from "./fleet.js";
import { printFile } from "./read.js";
import { watchRetryAfter } from "./retry-after.js";
import { destroySecret, isSecret, listSecrets, Stored } from "./store.js";

export const driver = cloudDriver({
  // The Hobby plan allows one create a second.
  createIntervalMs: 1000,

  findClient,

  async create(client, request: CreateRequest<E2bOptions>) {
    const { plan, spec, signal } = request;
    const { network, names, notes } = dnsWith(client, plan.options, spec);
    const stored = await Stored.create(client, request);
    const rules = network?.rules && headerRules(spec.brokered, stored.nameOf);
    const options = { ...plan.options, network: { ...network, rules } };
    const created = await createSandbox(client, options, request);
    const id = created.sandboxId;
    if (names.length > 0) {
      const asRoot = (command: Command) =>
        spawnIn(client, created, { root: true, env: {} }, command);
      await addToHosts(client, names, asRoot, signal);
    }
    return {
      id,
      labels: request.labels,
      sizedBy: "vm",
      ownMounts: [],
      notes,
      spawn: (command) =>
        command.encodesFile === undefined
          ? spawnIn(client, created, spec, command)
          : printFile(client, created, command.encodesFile),
      inspect: () => inspectSandbox(client, id),
      requireFitForWork: () => requireQuietEnvd(client, id),
      useSecrets: stored.use,
      async destroy() {
        await Promise.all([destroySandbox(client, id), stored.destroy()]);
      },
    };
  },

  // `reap` names a run by its last entry, which is its sandbox as long as there is one.
  list: async (client, filter) =>
    (await Promise.all([listSecrets(client, filter), listSandboxes(client, filter)])).flat(),
  destroy: (client, { id }) => (isSecret(id) ? destroySecret : destroySandbox)(client, id),
});

function createSandbox(
  client: Client,
  options: SandboxOpts,
  { labels, signal }: CreateRequest,
): Promise<E2bSandbox> {
  const metadata = { ...options.metadata, ...toProviderLabels(labels) };
  const timeoutMs = client.settings.createTimeoutMs;
  const retryAfter = watchRetryAfter();
  return createExactlyOne<E2bSandbox>(client, {
    action: `create a sandbox from the template ${options.template}`,
    timeoutMs,
    signal,
    send: (cutOff) =>
      client.api
        .create({ ...options, metadata, requestTimeoutMs: timeoutMs, signal: cutOff })
        .catch(explainOldServer),
    retryAfterMs: retryAfter.take,
    // One that a failed create left cannot be adopted: that takes `connect`, which resets its lifetime.
    async destroyTwins(kept) {
      for (const { id } of await listSandboxes(client, labels)) {
        if (id !== kept?.sandboxId) await destroySandbox(client, id);
      }
    },
  }).finally(retryAfter.stop);
}

/** These are the words of the server's router. */
function explainOldServer(error: unknown): never {
  if (!/method not allowed|no matching operation/i.test(messageOf(error))) throw error;
  throw new Error(
    `the server has no POST /v2/sandboxes, which the SDK needs (${messageOf(error)}); a self-hosted E2B must be newer than August 2026`,
  );
}
