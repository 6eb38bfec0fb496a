import type { Inspection, Listed } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { failure, retry, unlessGone } from "../support/cloud/failure.js";
import { type Filter, ownedAmong } from "../support/cloud/owned.js";
import type { Client } from "./client.js";

/** Stopped sandboxes too: one stays, and can be resumed, until it is deleted. */
export async function listSandboxes(client: Client, { owner, run }: Filter): Promise<Listed[]> {
  const action = "list sandboxes";
  // A filter takes one tag.
  const tags = toProviderLabels(run ? { run } : { owner });
  const found = [];
  const cursors = new Set<string | undefined>();
  for (let cursor: string | undefined; !cursors.has(cursor); ) {
    cursors.add(cursor);
    const { sandboxes, pagination } = await retry(client, action, () =>
      client.api.list({ ...client.access, tags, cursor, signal: client.deadline() }),
    );
    found.push(...sandboxes.map(({ name, tags: labels }) => ({ id: name, labels })));
    if (!pagination.next) return ownedAmong(found, { owner, run });
    cursor = pagination.next;
  }
  throw failure(client, action, "its pages go in a circle");
}

const lookUp = (client: Client, name: string) =>
  client.api.get({ ...client.access, name, resume: false, signal: client.deadline() });

export async function destroySandbox(client: Client, name: string): Promise<void> {
  const remove = async () =>
    (await lookUp(client, name)).delete({ deleteOrphanSnapshots: true, signal: client.deadline() });
  await retry(client, `destroy the sandbox ${name}`, () => unlessGone(client, remove()));
}

export function inspectSandbox(client: Client, name: string): Promise<Inspection> {
  return retry(client, `inspect the sandbox ${name}`, async () => {
    const { timeout, vcpus, memory } = (await lookUp(client, name)).currentSession();
    return { lifetimeSeconds: timeout / 1000, cpu: vcpus, memoryMb: memory };
  });
}
