import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { hostLines, needsLowPorts } from "../../egress/direct.js";
import { SandpactError } from "../../finding/error.js";
import { isWithin } from "../../source/tree.js";
import type { Attached, CreateRequest, Driver, Instance, Listed, Machine } from "../driver.js";
import { fromProviderLabels, type Labels } from "../labels.js";
import { coversOver, HOST_SYSTEM } from "../support/bubblewrap/binds.js";
import { BASE_ENV, isolationFlags } from "../support/bubblewrap/plan.js";
import { ATTACHED_SECONDS, BubblewrapSandbox } from "../support/bubblewrap/sandbox.js";
import {
  createRunFolder,
  listRunFolders,
  readRunRecord,
  removeRunFolder,
} from "../support/run-folder.js";
import { Client } from "./client.js";
import { Connection, REMOTE_PREFIX, remoteFolder } from "./connection.js";
import type { SshPlanOptions } from "./plan.js";
import { readSettings, type Settings } from "./settings.js";

export const driver: Driver<SshPlanOptions> = {
  async diagnose(machine) {
    const found = readSettings(machine);
    return {
      lacks: "lacks" in found ? found.lacks : [],
      caveats: [
        "CPU, memory and process limits are not applied on the remote host; set them on its account",
        ...("lacks" in found ? [] : ["the host was not contacted; `sandpact boot` tries it"]),
      ],
    };
  },

  create,
  attach,

  async list(filter, machine) {
    const settings = settingsOf(machine);
    const { destination } = settings;
    // A folder that is half made or half removed has no record.
    const recorded = listRunFolders("ssh", filter).filter(
      ({ labels }) => (readRunRecord(labels.run)?.destination ?? destination) === destination,
    );
    // A run's record is kept until the remote host has confirmed its end, so one run needs no login.
    if (filter.run) return recorded;
    const remote = (await listRemote(settings, REMOTE_PREFIX)).filter(
      ({ owner }) => owner === filter.owner,
    );
    const runs = new Map(
      [...recorded.map(({ labels }) => labels), ...remote].map((labels) => [labels.run, labels]),
    );
    return [...runs.values()].map((labels) => ({ id: idOf(labels), labels }));
  },

  destroy: async ({ labels }, machine) => remove(new Client(settingsOf(machine)), labels),
};

const idOf = ({ run }: Labels) => `sandpact-${run}`;

function settingsOf(machine: Machine): Settings {
  const found = readSettings(machine);
  if ("lacks" in found) throw new SandpactError("provider", found.lacks.join("; "));
  return found;
}

async function listRemote(settings: Settings, prefix: string): Promise<Labels[]> {
  const answer = await new Client(settings).call("list sandboxes", ["list", prefix]);
  return answer.split("\n").flatMap((line) => {
    try {
      return fromProviderLabels(JSON.parse(line)) ?? [];
    } catch {
      // A login may print a greeting.
      return [];
    }
  });
}

/** Options need no gate. With keys of its own, a repository could send secrets to any host. */
function refuseOwnKnownHosts({ root }: CreateRequest, { env, options }: Machine): void {
  const path = String(options?.knownHostsFile ?? "").replace(/^~/, () => env.HOME || homedir());
  if (existsSync(path) && isWithin(realpathSync(path), realpathSync(root))) {
    const message =
      "runtimeOptions.knownHostsFile is inside the template's own project, so it is not trusted to identify a host; if you trust it, name it in SANDPACT_SSH_KNOWN_HOSTS_FILE";
    throw new SandpactError("refused", message);
  }
}

async function create(request: CreateRequest<SshPlanOptions>, machine: Machine): Promise<Instance> {
  const { plan, spec, labels, signal } = request;
  const { args, env, timeoutSeconds } = plan.options;
  const settings = settingsOf(machine);
  refuseOwnKnownHosts(request, machine);
  const covers = coversOver(HOST_SYSTEM, request.hidden);
  createRunFolder("ssh", labels, { destination: settings.destination });
  const guest = {
    args,
    capabilities: spec.capabilities,
    covers,
    hostLines: hostLines(spec),
    needsLowPorts: needsLowPorts(spec),
  };
  const connection = new Connection(settings, labels, guest);
  const sandbox = new BubblewrapSandbox({
    run: labels.run,
    env,
    lifetimeSeconds: timeoutSeconds,
    start: connection.start,
  });
  const destroy = () => destroyOver(connection, sandbox, labels);
  const hangUp = () => connection.close();
  signal.addEventListener("abort", hangUp);
  try {
    await sandbox.requireStart(signal);
  } catch (error) {
    // What this fails to remove keeps its record, and the caller's sweep reports it.
    await Promise.allSettled([destroy()]);
    throw error;
  } finally {
    signal.removeEventListener("abort", hangUp);
  }
  return {
    id: idOf(labels),
    labels,
    sizedBy: "nothing",
    ownMounts: connection.binds.map(({ target }) => target),
    spawn: sandbox.spawn,
    loopback: sandbox.loopback,
    stopAll: sandbox.stopAll,
    async inspect() {
      const answer = await connection.client.call("read the deadline", [
        "lifetime",
        remoteFolder(labels),
      ]);
      const seconds = /(\d+)\n$/.exec(answer)?.[1];
      return seconds ? { lifetimeSeconds: Number(seconds) } : {};
    },
    destroy,
  };
}

async function attach({ labels }: Listed, machine: Machine): Promise<Attached | undefined> {
  const settings = settingsOf(machine);
  if ((await listRemote(settings, remoteFolder(labels))).length === 0) return undefined;
  // Made anew, since the remote host may have kept its files over a restart of this machine.
  removeRunFolder(labels.run);
  createRunFolder("ssh", labels, { destination: settings.destination });
  const args = isolationFlags({ root: false, capabilities: [], options: { ...machine.options } });
  const guest = { args, capabilities: [], covers: [] };
  const connection = new Connection(settings, labels, guest);
  connection.hasFolder = true;
  const sandbox = new BubblewrapSandbox({
    run: labels.run,
    env: BASE_ENV,
    lifetimeSeconds: ATTACHED_SECONDS,
    start: connection.start,
  });
  const { spawn, stopAll } = sandbox;
  return { spawn, stopAll, destroy: () => destroyOver(connection, sandbox, labels) };
}

async function destroyOver(connection: Connection, sandbox: BubblewrapSandbox, labels: Labels) {
  try {
    await sandbox.close();
    if (connection.hasFolder && readRunRecord(labels.run)) await remove(connection.client, labels);
    else removeRunFolder(labels.run);
  } finally {
    connection.close();
  }
}

async function remove(client: Client, labels: Labels): Promise<void> {
  await client.call(`destroy ${idOf(labels)}`, ["remove", remoteFolder(labels)]);
  removeRunFolder(labels.run);
}
