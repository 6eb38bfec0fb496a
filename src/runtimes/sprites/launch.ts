import type { CreateRequest } from "../driver.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { retry } from "../support/cloud/failure.js";
import { findClient } from "./client.js";
import { applyRules, createSprite } from "./create.js";
import { spawnIn } from "./exec.js";
import { destroySprite, listSprites } from "./fleet.js";
import type { SpritesOptions } from "./plan.js";

export const driver = cloudDriver({
  findClient,
  caveats: ["a sprite has no lifetime: one that is left behind stays until it is reaped"],

  async create(client, request: CreateRequest<SpritesOptions>) {
    const { spec, labels } = request;
    const { networkPolicy, setupNetworkPolicy = networkPolicy } = request.plan.options;
    const id = await createSprite(client, request);
    return {
      id,
      labels,
      sizedBy: "vm",
      ownMounts: [],
      spawn: (command) => spawnIn(client, id, spec, command),
      useHosts: (phase) =>
        applyRules(client, id, phase === "setup" ? setupNetworkPolicy : networkPolicy),
      async inspect() {
        const { memory } = await retry(client, `inspect the sprite ${id}`, () =>
          client.call((api) => api.sprite(id).getResourcesPolicy()),
        );
        return { memoryMb: memory?.limitMB };
      },
      destroy: () => destroySprite(client, id),
    };
  },

  list: listSprites,
  destroy: (client, { id }) => destroySprite(client, id),
});
