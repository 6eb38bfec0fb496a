import type { Inspection, Listed } from "../driver.js";
import type { Labels } from "../labels.js";
import { retry } from "../support/cloud/failure.js";
import { ignoreNotFound } from "../support/cloud/http.js";
import { type Filter, ownedAmong } from "../support/cloud/owned.js";
import type { FlyMachine, Policy } from "./api.js";
import { type Client, machinePath } from "./client.js";
import { labelsInMetadata, labelsInPolicyName, toMetadata } from "./marks.js";

/** Starts the id of a network policy that has outlived its machine. */
const POLICY = "policy-";

function listOf<Item>(client: Client, what: string, path: string): Promise<Item[]> {
  return retry(client, `list ${what}`, async () => {
    const items = (await client.call("GET", path)) ?? [];
    if (!Array.isArray(items)) throw new Error("its answer is not a list");
    return items;
  });
}

export async function listMachines(client: Client, { owner, run }: Filter): Promise<Listed[]> {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(toMetadata({ owner, run }))) {
    query.set(`metadata.${key}`, value);
  }
  const found = (await listOf<FlyMachine>(client, "machines", `/machines?${query}`))
    .filter(({ state }) => state !== "destroyed" && state !== "destroying")
    .map(({ id, config }) => ({ id, labels: labelsInMetadata(config?.metadata ?? {}) }));
  return ownedAmong(found, { owner, run });
}

export async function listPolicies(client: Client, filter: Filter): Promise<Listed[]> {
  const found = await listOf<Policy>(client, "network policies", "/network_policies");
  return ownedAmong(
    found.map(({ id, name }) => ({ id, labels: labelsInPolicyName(name) })),
    filter,
  );
}

export async function listSandboxes(client: Client, filter: Filter): Promise<Listed[]> {
  const machines = await listMachines(client, filter);
  const orphans = (await listPolicies(client, filter))
    .filter((policy) => !machines.some(({ labels }) => labels.run === policy.labels.run))
    .map(({ id, labels }) => ({ id: POLICY + id, labels }));
  return [...machines, ...orphans];
}

function remove(client: Client, what: string, path: string): Promise<unknown> {
  return retry(client, `destroy ${what}`, () => client.call("DELETE", path).catch(ignoreNotFound));
}

export const destroyMachine = (client: Client, id: string) =>
  remove(client, `the machine ${id}`, `${machinePath(id)}?force=true`);

export const destroyPolicy = (client: Client, id: string) =>
  remove(client, `the network policy ${id}`, `/network_policies/${encodeURIComponent(id)}`);

/** The policy goes last, so that no machine is ever left without it. */
export async function destroySandbox(client: Client, { id, labels }: Listed): Promise<void> {
  if (!id.startsWith(POLICY)) await destroyMachine(client, id);
  await destroyRun(client, labels);
}

async function destroyRun(client: Client, labels: Labels): Promise<void> {
  for (const { id } of await listMachines(client, labels)) await destroyMachine(client, id);
  for (const { id } of await listPolicies(client, labels)) await destroyPolicy(client, id);
}

export const getMachine = (client: Client, action: string, id: string) =>
  retry(client, action, () => client.call<FlyMachine>("GET", machinePath(id)));

export async function inspectMachine(client: Client, id: string): Promise<Inspection> {
  const { config = {} } = await getMachine(client, `inspect the machine ${id}`, id);
  const [program, seconds] = config.processes?.[0]?.exec ?? config.init?.exec ?? [];
  const endsForGood = config.auto_destroy && config.restart?.policy === "no";
  return {
    ...(endsForGood && program === "/bin/sleep" && { lifetimeSeconds: Number(seconds) }),
    ...(config.guest && { cpu: config.guest.cpus, memoryMb: config.guest.memory_mb }),
  };
}
