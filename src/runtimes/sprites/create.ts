import { once } from "node:events";
import type { NetworkPolicy, Sprite } from "@fly/sprites";
import type { CreateRequest } from "../driver.js";
import { createExactlyOne } from "../support/cloud/create.js";
import { retry } from "../support/cloud/failure.js";
import type { Client } from "./client.js";
import { destroySprite, labelsOf, nameOf } from "./fleet.js";
import type { SpritesOptions } from "./plan.js";

/** A sprite starts with open egress. Its name is given out only once its rules are in force. */
export async function createSprite(
  client: Client,
  { plan, labels, signal }: CreateRequest<SpritesOptions>,
): Promise<string> {
  const { options } = plan;
  const name = nameOf(labels);
  const sprite = await createExactlyOne<Sprite>(client, {
    action: "create a sprite",
    timeoutMs: client.createTimeoutMs,
    signal,
    // The SDK's create takes no signal.
    send: (cutOff) =>
      Promise.race([
        client.call((api) =>
          api.createSprite(name, { ...options.create, labels: labelsOf(labels) }),
        ),
        once(cutOff, "abort").then(() => Promise.reject(cutOff.reason)),
      ]),
    retryAfterMs: client.retryAfterMs,
    // Names are unique, so the one that is kept has no twin.
    destroyTwins: async (kept) => (kept ? undefined : destroySprite(client, name)),
  });
  try {
    await restrict(client, sprite, options);
    return name;
  } catch (error) {
    // If this fails too, the caller's sweep tries again and reports what is left.
    await destroySprite(client, name).catch(() => {});
    throw error;
  }
}

async function restrict(client: Client, sprite: Sprite, options: SpritesOptions): Promise<void> {
  const { networkPolicy, resourcesPolicy, privilegesPolicy } = options;
  await applyRules(client, sprite.name, networkPolicy);
  await retry(client, `apply the memory limit to ${sprite.name}`, () =>
    client.call(() => sprite.updateResourcesPolicy(resourcesPolicy)),
  );
  if (!privilegesPolicy) return;
  await retry(client, `take new privileges from ${sprite.name}`, () =>
    client.call(() => sprite.updatePrivilegesPolicy(privilegesPolicy)),
  );
}

export function applyRules(client: Client, name: string, policy: NetworkPolicy): Promise<void> {
  return retry(client, `apply the network rules to ${name}`, async () => {
    await client.call((api) => api.sprite(name).updateNetworkPolicy(policy));
    const reported = await client.call((api) => api.sprite(name).getNetworkPolicy());
    if (summaryOf(reported) !== summaryOf(policy))
      throw new Error("the rules that it reports are not those that were sent");
  });
}

/** The order of rules means nothing. */
const summaryOf = ({ rules }: NetworkPolicy) =>
  (rules ?? [])
    .map(({ domain, action, include }) => [domain, action, include].join())
    .sort()
    .join("\n");
