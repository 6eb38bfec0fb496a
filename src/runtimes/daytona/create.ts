import { setTimeout as sleep } from "node:timers/promises";
import type { CreateSandbox, Sandbox } from "@daytona/api-client";
import { messageOf } from "../../finding/error.js";
import type { CreateRequest } from "../driver.js";
import { toProviderLabels } from "../labels.js";
import { createExactlyOne } from "../support/cloud/create.js";
import { failure, retry } from "../support/cloud/failure.js";
import { httpRetryAfterMs } from "../support/cloud/http.js";
import type { Client } from "./client.js";
import { destroySandbox, getSandbox, listSandboxes } from "./fleet.js";

const POLL_MS = 250;
const DEAD_ENDS = ["error", "build_failed", "destroying", "destroyed", "stopped"];
const NETWORK = ["networkBlockAll", "networkAllowList", "domainAllowList"] as const;
const LOW_TIER =
  "an account of tier 1 or 2 may not set a sandbox's network rules; raise it to tier 3, or use another runtime";

export async function createSandbox(
  client: Client,
  { plan, labels, signal }: CreateRequest<CreateSandbox>,
  defaultRegion: string | undefined,
): Promise<Sandbox> {
  const order = {
    target: defaultRegion,
    ...plan.options,
    labels: toProviderLabels(labels),
  };
  // Otherwise the refusal may come only after the image has been built, and billed.
  if (NETWORK.some((name) => order[name]) && (await client.isEgressLimited())) {
    throw failure(client, "create a sandbox", LOW_TIER);
  }
  const created = await createExactlyOne<Sandbox>(client, {
    action: "create a sandbox",
    timeoutMs: client.createTimeoutMs,
    signal,
    send: (cutOff) =>
      client.call((api, options) => api.createSandbox(order, undefined, options), cutOff),
    retryAfterMs: httpRetryAfterMs,
    async destroyTwins(kept) {
      for (const { id } of await listSandboxes(client, labels)) {
        if (id !== kept?.id) await destroySandbox(client, id);
      }
    },
  });
  if (!created?.id) throw failure(client, "create a sandbox", "its answer names no sandbox");
  const started = await whenStarted(client, created, order, signal);
  await restrict(client, started, order);
  return started;
}

/**
 * A create installs the rules in the background, after the start, and only logs a failure. An update
 * answers once they are installed, so they are sent again.
 */
async function restrict(client: Client, sandbox: Sandbox, order: CreateSandbox): Promise<void> {
  const action = `close the sandbox ${sandbox.id}`;
  const sent = NETWORK.filter((name) => order[name]);
  // The server drops an option that it does not know, without a word.
  const lost = sent.find((name) => !isSame(order[name], sandbox[name]));
  if (lost) throw failure(client, action, `it did not keep ${lost}`);
  if (sent.length === 0) return;
  const rules = Object.fromEntries(sent.map((name) => [name, order[name]]));
  await retry(client, action, () =>
    client
      .call((api, options) => api.updateNetworkSettings(sandbox.id, rules, undefined, options))
      .catch((error) => {
        if (!messageOf(error).includes("cannot be overridden")) throw error;
        throw new Error(`its network policy cannot be overridden: ${LOW_TIER}`);
      }),
  );
}

function isSame(sent: unknown, kept: unknown): boolean {
  const entries = (list: unknown) =>
    String(list)
      .split(/\s*,\s*/)
      .sort()
      .join();
  return entries(sent) === entries(kept);
}

/** The first use of an image builds it, so only the sandbox's own lifetime bounds the wait. */
async function whenStarted(
  client: Client,
  created: Sandbox,
  { ttlMinutes = 0 }: CreateSandbox,
  signal: AbortSignal,
): Promise<Sandbox> {
  const action = `start the sandbox ${created.id}`;
  const deadline = performance.now() + ttlMinutes * 60_000;
  let sandbox = created;
  while (sandbox.state !== "started") {
    const { state = "unknown", errorReason } = sandbox;
    if (signal.aborted) throw failure(client, action, "sandpact was told to stop");
    if (DEAD_ENDS.includes(state) || performance.now() > deadline) {
      throw failure(
        client,
        action,
        `its state is ${state}${errorReason ? `: ${errorReason}` : ""}`,
      );
    }
    await sleep(POLL_MS);
    sandbox = await retry(client, action, () => getSandbox(client, created.id));
  }
  return sandbox;
}
