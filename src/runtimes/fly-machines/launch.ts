import type { CreateRequest } from "../driver.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { polledSpawn, SCRIPT_SECONDS } from "../support/cloud/polled-exec.js";
import { type Client, findClient, machinePath } from "./client.js";
import { createMachine } from "./create.js";
import { destroySandbox, inspectMachine, listSandboxes } from "./fleet.js";
import type { FlyOptions } from "./plan.js";

export const driver = cloudDriver({
  // Fly allows one request a second for each action.
  createIntervalMs: 1000,

  findClient,

  async create(client, request: CreateRequest<FlyOptions>) {
    const { spec, labels } = request;
    const id = await createMachine(client, request);
    const run = (script: string) => runScript(client, id, script);
    const guest = { id, run, env: spec.env, dropsRoot: !spec.root };
    return {
      id,
      labels,
      sizedBy: "vm",
      ownMounts: [],
      spawn: (command) => polledSpawn(client, guest, command),
      inspect: () => inspectMachine(client, id),
      destroy: () => destroySandbox(client, { id, labels }),
    };
  },

  list: listSandboxes,
  destroy: destroySandbox,
});

async function runScript(client: Client, id: string, stdin: string): Promise<string> {
  const body = { command: ["/bin/sh", "-s"], stdin, timeout: SCRIPT_SECONDS };
  const { stdout, stderr } = await client.call<{ stdout?: string; stderr?: string }>(
    "POST",
    `${machinePath(id)}/exec`,
    { body },
  );
  return (stdout ?? "") + (stderr ?? "");
}
