import type { Sandbox } from "@vercel/sandbox";
import type { CreateRequest } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { createExactlyOne } from "../support/cloud/create.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { type Client, findClient } from "./client.js";
import { spawnIn } from "./exec.js";
import { destroySandbox, inspectSandbox, listSandboxes } from "./fleet.js";
import type { planVercel } from "./plan.js";

type Options = ReturnType<typeof planVercel>["options"];

export const driver = cloudDriver({
  findClient,

  async create(client, request: CreateRequest<Options>) {
    const { spec, labels } = request;
    const created = await createSandbox(client, request);
    const id = created.name;
    // A command sent to the sandbox, and not to its session, would resume it after its deadline.
    const session = created.currentSession();
    return {
      id,
      labels,
      sizedBy: "vm",
      ownMounts: [],
      spawn: (command) => spawnIn(client, session, spec, command),
      inspect: () => inspectSandbox(client, id),
      destroy: () => destroySandbox(client, id),
    };
  },

  list: listSandboxes,
  destroy: (client, { id }) => destroySandbox(client, id),
});

function createSandbox(
  client: Client,
  { plan, labels, signal }: CreateRequest<Options>,
): Promise<Sandbox> {
  // The SDK repeats a create after any 5xx. Only the name keeps that from making a twin.
  const name = `sandpact-${labels.run}`;
  const options = { ...plan.options, name, tags: toProviderLabels(labels) };
  return createExactlyOne<Sandbox>(client, {
    action: "create a sandbox",
    timeoutMs: client.createTimeoutMs,
    signal,
    send: (cutOff) => client.api.create({ ...options, ...client.access, signal: cutOff }),
    destroyTwins: async (kept) => (kept ? undefined : destroySandbox(client, name)),
  });
}
