import { type Brokered, headerValue, PLACEHOLDER_PREFIX } from "../../egress/brokered.js";
import { SandpactError } from "../../finding/error.js";
import type { CreateRequest, Listed } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { retry } from "../support/cloud/failure.js";
import { handOver } from "../support/cloud/hand-over.js";
import { type Filter, ownedAmong } from "../support/cloud/owned.js";
import type { Client } from "./client.js";
import { allPages } from "./fleet.js";

const PREFIX = "sandpact-secret-";

/**
 * Whether a run of this process stored anything, where that is certain. One that did not must end
 * well though the store is down, and one that did must not take a closed store for an empty one.
 */
const hasStored = new Map<string, boolean>();

/** One sandbox's secrets in E2B's store. Each is a whole header, since E2B cannot encode Basic. */
export class Stored {
  private constructor(
    private readonly client: Client,
    private readonly brokered: readonly Brokered[],
    private readonly run: string,
  ) {}

  /** They hold placeholders at first, so a team without the store is refused before it pays for a VM. */
  static async create(client: Client, { spec, labels, signal }: CreateRequest): Promise<Stored> {
    const stored = new Stored(client, spec.brokered, labels.run);
    const options = { metadata: toProviderLabels(labels), signal };
    if (spec.brokered.length === 0) hasStored.set(labels.run, false);
    for (const secret of spec.brokered) {
      const store = storeOf(client);
      await retry(client, `make room for ${secret.name} in its secret store`, () =>
        store.create(stored.nameOf(secret), PLACEHOLDER_PREFIX + secret.name, options),
      );
      hasStored.set(labels.run, true);
    }
    return stored;
  }

  readonly nameOf = (secret: Brokered) => `${PREFIX}${this.run}-${this.brokered.indexOf(secret)}`;

  readonly use = async (values: Readonly<Record<string, string>>): Promise<void> => {
    for (const secret of this.brokered) {
      const value = headerValue(secret, values[secret.name] ?? PLACEHOLDER_PREFIX + secret.name);
      await handOver(this.client, `store ${secret.name}`, () =>
        storeOf(this.client).update(this.nameOf(secret), value),
      );
    }
  };

  async destroy(): Promise<void> {
    await Promise.all(this.brokered.map((each) => destroySecret(this.client, this.nameOf(each))));
  }
}

function storeOf({ secrets }: Client) {
  if (secrets) return secrets;
  throw new SandpactError(
    "provider",
    "this e2b package has no secret store, which brokeredSecrets needs: run `npm install e2b@2.52.0` where sandpact is installed",
  );
}

export const isSecret = (id: string) => id.startsWith(PREFIX);

/** The store takes no filter. It has no deadline either, so a secret stays until it is destroyed. */
export async function listSecrets(client: Client, filter: Filter): Promise<Listed[]> {
  const known = hasStored.get(filter.run ?? "");
  if (known === false || !client.secrets) return [];
  const isClosed = (error: unknown) => !known && [403, 404].includes(client.statusOf(error) ?? 0);
  const all = await allPages(client, "list stored secrets", client.secrets.list(), isClosed);
  const found = all.map(({ name, metadata }) => ({ id: name, labels: metadata }));
  return ownedAmong(found, filter).filter(({ id }) => isSecret(id));
}

export async function destroySecret(client: Client, name: string): Promise<void> {
  await retry(client, `destroy the stored secret ${name}`, () => storeOf(client).destroy(name));
}
