import { setTimeout as sleep } from "node:timers/promises";
import type { CreateRequest } from "../driver.js";
import { createExactlyOne } from "../support/cloud/create.js";
import { failure } from "../support/cloud/failure.js";
import { httpRetryAfterMs } from "../support/cloud/http.js";
import type { FlyMachine } from "./api.js";
import type { Client } from "./client.js";
import { destroyMachine, destroyPolicy, getMachine, listMachines, listPolicies } from "./fleet.js";
import { policyName, toMetadata } from "./marks.js";
import type { FlyOptions } from "./plan.js";

const POLL_MS = 400;
/** A large image is pulled in this time. */
const START_WITHIN_MS = 5 * 60_000;
const ON_THE_WAY = ["created", "starting"];

const POLICIES = { path: "/network_policies", list: listPolicies, destroy: destroyPolicy };
const MACHINES = { path: "/machines", list: listMachines, destroy: destroyMachine };

/** A policy binds a machine only from its start, so it is posted first. It gives the machine's id. */
export async function createMachine(
  client: Client,
  request: CreateRequest<FlyOptions>,
): Promise<string> {
  const { plan, labels, signal } = request;
  const { networkPolicy, machine } = plan.options;

  async function post(what: string, { path, list, destroy }: typeof MACHINES, body: object) {
    const action = `create a ${what}`;
    const created = await createExactlyOne<{ id?: string }>(client, {
      action,
      timeoutMs: client.createTimeoutMs,
      signal,
      send: (cutOff) => client.call("POST", path, { body, signal: cutOff }),
      retryAfterMs: httpRetryAfterMs,
      async destroyTwins(kept) {
        for (const { id } of await list(client, labels)) {
          if (id !== kept?.id) await destroy(client, id);
        }
      },
    });
    if (!created?.id) throw failure(client, action, `its answer names no ${what}`);
    return created.id;
  }

  // With one key, it does not matter whether Fly wants all of a selector's keys or any.
  const selector = { metadata: toMetadata({ run: labels.run }) };
  await post("network policy", POLICIES, { name: policyName(labels), selector, ...networkPolicy });
  const config = { ...machine.config, metadata: toMetadata(labels) };
  const id = await post("machine", MACHINES, {
    name: `sandpact-${labels.run}`,
    ...machine,
    config,
  });

  const started = await whenStarted(client, id, signal);
  if (!started.config?.processes?.[0]?.ignore_app_secrets) {
    const action = `keep the app's secrets from the machine ${id}`;
    throw failure(client, action, "it did not keep ignore_app_secrets");
  }
  return id;
}

async function whenStarted(client: Client, id: string, signal: AbortSignal): Promise<FlyMachine> {
  const action = `start the machine ${id}`;
  const deadline = performance.now() + START_WITHIN_MS;
  for (;;) {
    const machine = await getMachine(client, action, id);
    if (machine.state === "started") return machine;
    if (signal.aborted) throw failure(client, action, "sandpact was told to stop");
    if (!ON_THE_WAY.includes(machine.state) || performance.now() > deadline) {
      throw failure(client, action, `its state is ${machine.state}`);
    }
    await sleep(POLL_MS);
  }
}
