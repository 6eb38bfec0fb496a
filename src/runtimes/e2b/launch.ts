import type { SandboxOpts } from "e2b";
import type { CreateRequest } from "../driver.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { findClient } from "./client.js";
import { createSandbox } from "./create.js";
import { spawnIn } from "./exec.js";
import { destroySandbox, inspectSandbox, listSandboxes } from "./fleet.js";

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
