import type { SpriteInfo } from "@fly/sprites";
import type { Listed } from "../driver.js";
import { type Labels, toProviderLabels } from "../labels.js";
import { failure, retry, unlessGone } from "../support/cloud/failure.js";
import { type Filter, ownedAmong } from "../support/cloud/owned.js";
import type { Client } from "./client.js";

/** A list can be filtered only by the start of a name. With a run, this is the whole name. */
export const nameOf = ({ owner, run = "" }: Filter) => `sandpact-${owner}-${run}`;

export const labelsOf = (labels: Labels) =>
  Object.entries(toProviderLabels(labels)).map((pair) => pair.join("="));

export async function listSprites(client: Client, filter: Filter): Promise<Listed[]> {
  const action = "list sprites";
  const prefix = nameOf(filter);
  const found: SpriteInfo[] = [];
  const tokens = new Set<string | undefined>();
  for (let continuationToken: string | undefined, hasMore = true; hasMore; ) {
    if (tokens.has(continuationToken)) throw failure(client, action, "its pages go in a circle");
    tokens.add(continuationToken);
    const query = { prefix, continuationToken };
    const page = await retry(client, action, () => client.call((api) => api.listSprites(query)));
    found.push(...page.sprites.filter(({ name }) => name.startsWith(prefix)));
    ({ hasMore, nextContinuationToken: continuationToken } = page);
  }
  const labelled = [];
  for (const { name, labels: listed } of found) {
    // It is unverified that a list carries labels, and a sprite that is missed stays for ever.
    const read = () =>
      unlessGone(
        client,
        client.call((api) => api.getSprite(name)),
      );
    const labels = listed?.length ? listed : ((await retry(client, action, read))?.labels ?? []);
    labelled.push({ id: name, labels: Object.fromEntries(labels.map((each) => each.split("="))) });
  }
  return ownedAmong(labelled, filter);
}

export async function destroySprite(client: Client, name: string): Promise<void> {
  await retry(client, `destroy the sprite ${name}`, () =>
    unlessGone(
      client,
      client.call((api) => api.deleteSprite(name)),
    ),
  );
}
