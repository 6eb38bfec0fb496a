import type { CreateRequest } from "../driver.js";
import { cloudDriver } from "../support/cloud/driver.js";
import { polledSpawn, SCRIPT_SECONDS } from "../support/cloud/polled-exec.js";
import { type Client, findClient, machinePath } from "./client.js";
import { createMachine } from "./create.js";
import { destroySandbox, inspectMachine, listSandboxes } from "./fleet.js";
import type { FlyOptions } from "./plan.js";

const NO_INPUT = "sandpact-got-no-input";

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

/** `stdin` is in Fly's Go client, but flyctl does not send it. A shell that gets none would succeed. */
async function runScript(client: Client, id: string, script: string): Promise<string> {
  const command = ["/bin/sh", "-c", `read -r _ && exec /bin/sh -s; echo ${NO_INPUT}`];
  const body = { command, stdin: `\n${script}`, timeout: SCRIPT_SECONDS };
  const { stdout, stderr } = await client.call<{ stdout?: string; stderr?: string }>(
    "POST",
    `${machinePath(id)}/exec`,
    { body },
  );
  if (stdout?.trim() === NO_INPUT) {
    throw new Error(
      "it ignored the `stdin` field of its exec, which is the only way in that keeps a secret out of arguments; use another runtime",
    );
  }
  return (stdout ?? "") + (stderr ?? "");
}
