import type { CreateRequest } from "../driver.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { retry } from "../support/cloud/failure.js";
import { HttpError, textOf } from "../support/cloud/http.js";
import { polledSpawn } from "../support/cloud/polled-exec.js";
import type { Client } from "./client.js";
import { findClient } from "./client.js";
import { createSprite } from "./create.js";
import { destroySprite, listSprites } from "./fleet.js";
import type { SpritesOptions } from "./plan.js";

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

const [STDOUT, STDERR, EXIT] = ["\x01", "\x02", "\x03"];

/**
 * Runs a script that prints only text. It goes in the body, since arguments and variables would
 * travel in the URL. An answer's frames have a type byte and no length. The SDK's `execFileHTTP`
 * takes each read for one frame, and fails when the network splits or joins them; so this makes the
 * same request, and finds the type bytes in the text.
 */
async function runScript(client: Client, name: string, script: string): Promise<string> {
  const path = `/v1/sprites/${encodeURIComponent(name)}/exec?cmd=sh&cmd=-s&path=sh&stdin=true`;
  const response = await fetch(client.api.baseURL + path, {
    method: "POST",
    headers: { authorization: `Bearer ${client.key}`, "content-type": "application/octet-stream" },
    body: script,
    redirect: "manual",
    signal: AbortSignal.timeout(client.requestTimeoutMs),
  });
  const text = await textOf(response);
  if (!response.ok) throw new HttpError(response.status, text);
  if (text.at(-2) !== EXIT) throw new Error("its answer ended early");
  return text.slice(0, -2).replaceAll(STDOUT, "").replaceAll(STDERR, "");
}
