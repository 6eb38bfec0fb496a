import { setTimeout as sleep } from "node:timers/promises";
import type { Sandbox, SandboxListItem } from "@daytona/api-client";
import type { Inspection, Listed } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { failure, retry, unlessGone } from "../support/cloud/failure.js";
import { httpStatusOf } from "../support/cloud/http.js";
import { type Filter, ownedAmong } from "../support/cloud/owned.js";
import type { Client } from "./client.js";

const POLL_MS = 250;

/** Daytona answers a delete at once, and goes on showing the sandbox for a while. */
const isGoing = ({ state, desiredState }: Pick<SandboxListItem, "state" | "desiredState">) =>
  state === "destroyed" || state === "destroying" || desiredState === "destroyed";

export async function listSandboxes(client: Client, { owner, run }: Filter): Promise<Listed[]> {
  const action = "list sandboxes";
  const labels = JSON.stringify(toProviderLabels({ owner, run }));
  const found: SandboxListItem[] = [];
  const cursors = new Set<string | undefined>();
  let cursor: string | undefined;
  do {
    if (cursors.has(cursor)) throw failure(client, action, "its pages go in a circle");
    cursors.add(cursor);
    const page = await retry(client, action, () => listPage(client, labels, cursor));
    if (!Array.isArray(page?.items)) throw failure(client, action, "its answer is not a list");
    found.push(...page.items.filter((item) => !isGoing(item)));
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return ownedAmong(found, { owner, run });
}

/** The client's own method takes some thirty arguments by position, and their order changes between versions. */
function listPage(client: Client, labels: string, cursor: string | undefined) {
  return client.call((api, options) => {
    const unset = Array(api.listSandboxes.length - 1).fill(undefined);
    const list = api.listSandboxes.bind(api) as (
      ...args: unknown[]
    ) => ReturnType<typeof api.listSandboxes>;
    return list(...unset, { ...options, params: { labels, cursor } });
  });
}

export const getSandbox = (client: Client, id: string): Promise<Sandbox> =>
  client.call((api, options) => api.getSandbox(id, undefined, undefined, options));

/** It returns only once Daytona's runner has removed the sandbox. */
export async function destroySandbox(client: Client, id: string): Promise<void> {
  const action = `destroy the sandbox ${id}`;
  await retry(client, action, async () => {
    try {
      await client.call((api, options) => api.deleteSandbox(id, undefined, options));
    } catch (error) {
      const status = httpStatusOf(error);
      // A second delete is refused while the first is under way.
      // So is any during the image's build, which leaves the sandbox to `reap` or its deadline.
      const mayBeGoing = status === 400 || status === 409;
      if (status !== 404 && !(mayBeGoing && (await isLeaving(client, id)))) throw error;
    }
  });
  const deadline = performance.now() + client.requestTimeoutMs;
  for (;;) {
    const left = await retry(client, action, () => unlessGone(client, getSandbox(client, id)));
    if (!left || left.state === "destroyed") return;
    if (performance.now() > deadline) {
      throw failure(client, action, `it took the request, and the state is still ${left.state}`);
    }
    await sleep(POLL_MS);
  }
}

const isLeaving = (client: Client, id: string) =>
  getSandbox(client, id).then(isGoing, (error) => httpStatusOf(error) === 404);

export async function inspectSandbox(client: Client, id: string): Promise<Inspection> {
  const found = await retry(client, `inspect the sandbox ${id}`, () => getSandbox(client, id));
  const lifetimeMs = Date.parse(found.autoDestroyAt ?? "") - Date.parse(found.createdAt ?? "");
  return {
    ...(Number.isFinite(lifetimeMs) && { lifetimeSeconds: Math.round(lifetimeMs / 1000) }),
    ...(Number.isFinite(found.cpu) && { cpu: found.cpu }),
    ...(Number.isFinite(found.memory) && { memoryMb: found.memory * 1024 }),
  };
}
