import type { CreateRequest } from "../driver.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { retry } from "../support/cloud/failure.js";
import { polledSpawn } from "../support/cloud/polled-exec.js";
import { findClient } from "./client.js";
import { createSprite } from "./create.js";
import { destroySprite, listSprites } from "./fleet.js";
import type { SpritesOptions } from "./plan.js";
import { runScript } from "./script.js";

export const driver = cloudDriver({
  findClient,
  caveats: ["a sprite has no lifetime: one that is left behind stays until it is reaped"],

  async create(client, request: CreateRequest<SpritesOptions>) {
    const { spec, labels } = request;
    const id = await createSprite(client, request);
    const run = (script: string) => runScript(client, id, script);
    const guest = { id, run, env: spec.env, dropsRoot: !spec.root };
    return {
      id,
      labels,
      sizedBy: "vm",
      ownMounts: [],
      spawn: (command) => polledSpawn(client, guest, command),
      async inspect() {
        const { memory } = await retry(client, `inspect the sprite ${id}`, () =>
          client.api.sprite(id).getResourcesPolicy(),
        );
        return { memoryMb: memory?.limitMB };
      },
      destroy: () => destroySprite(client, id),
    };
  },

  list: listSprites,
  destroy: (client, { id }) => destroySprite(client, id),
});
