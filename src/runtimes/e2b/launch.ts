import type { Sandbox as E2bSandbox, SandboxNetworkUpdate, SandboxOpts } from "e2b";
import { messageOf } from "../../finding/error.js";
import type { Command, CreateRequest } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { notBuilt } from "../support/build.js";
import { createExactlyOne } from "../support/cloud/create.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { retry } from "../support/cloud/failure.js";
import { listRunFolders, removeRunFolder, runFolder } from "../support/run-folder.js";
import { headerRules } from "./brokering.js";
import { buildTemplate } from "./build.js";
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
  build: buildTemplate,

  async create(client, request: CreateRequest<E2bOptions>) {
    const { plan, spec, signal } = request;
    const { setupNetwork, ...planned } = plan.options;
    const { network, names, notes } = dnsWith(client, planned.network, spec.egress);
    const stored = await Stored.create(client, request);
    const rules = network?.rules && headerRules(spec.brokered, stored.nameOf);
    const options = { ...planned, network: { ...network, rules } };
    const created = await createSandbox(client, options, request);
    const id = created.sandboxId;
    const asRoot = (command: Command) => spawnIn(client, created, { root: true, env: {} }, command);
    if (names.length > 0) await addToHosts(client, names, asRoot, signal);
    // An update clears whatever it leaves out, the header rules too.
    const replace = (update: SandboxNetworkUpdate) =>
      retry(client, `change the network of the sandbox ${id}`, () =>
        client.api.updateNetwork(id, update),
      );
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
      async useHosts(phase) {
        const { allowInternetAccess } = options;
        if (phase === "work" || !setupNetwork)
          return replace({ ...options.network, allowInternetAccess });
        const inSetup = dnsWith(client, setupNetwork, spec.setup?.egress ?? []);
        if (inSetup.names.length > 0) await addToHosts(client, inSetup.names, asRoot, signal);
        await replace({ ...inSetup.network });
      },
      imageId: () => buildOf(client, created),
      async destroy() {
        await Promise.all([destroySandbox(client, id), stored.destroy()]);
      },
    };
  },

  // `reap` names a run by its last entry, which is its sandbox as long as there is one.
  list: async (client, filter) => [
    ...listRunFolders("e2b", filter).map(({ labels }) => ({ id: runFolder(labels.run), labels })),
    ...(await Promise.all([listSecrets(client, filter), listSandboxes(client, filter)])).flat(),
  ],
  async destroy(client, { id, labels: { run } }) {
    // All that a killed build leaves here is the copy of its context.
    if (id === runFolder(run)) removeRunFolder(run);
    else await (isSecret(id) ? destroySecret : destroySandbox)(client, id);
  },
});

function createSandbox(
  client: Client,
  options: SandboxOpts,
  { spec, labels, signal }: CreateRequest,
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
        .catch(explainOldServer)
        .catch((error) => {
          throw spec.build && client.statusOf(error) === 404 ? notBuilt(client.name, spec) : error;
        }),
    retryAfterMs: retryAfter.take,
    // One that a failed create left cannot be adopted: that takes `connect`, which resets its lifetime.
    async destroyTwins(kept) {
      for (const { id } of await listSandboxes(client, labels)) {
        if (id !== kept?.sandboxId) await destroySandbox(client, id);
      }
    },
  }).finally(retryAfter.stop);
}

/** A template's id stays when it is built again. Only a file that the build leaves tells them apart. */
async function buildOf(client: Client, sandbox: E2bSandbox): Promise<string | undefined> {
  const { requestTimeoutMs } = client.settings;
  const text = await sandbox.files
    .read("/.e2b", { user: "root", requestTimeoutMs })
    .catch(() => "");
  return /^BUILD_ID=([\w-]+)$/m.exec(text)?.[1];
}

/** These are the words of the server's router. */
function explainOldServer(error: unknown): never {
  if (!/method not allowed|no matching operation/i.test(messageOf(error))) throw error;
  throw new Error(
    `the server has no POST /v2/sandboxes, which the SDK needs (${messageOf(error)}); a self-hosted E2B must be newer than August 2026`,
  );
}
