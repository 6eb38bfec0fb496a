import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type RunningProxy, startProxy } from "../../egress/proxy.js";
import { GUEST_PROXY_PORT, GUEST_SOCKET, PROXY_ENV, withRelay } from "../../egress/relay.js";
import { SandpactError } from "../../finding/error.js";
import { GUEST_HOME } from "../../registry/access.js";
import { isWithin } from "../../source/tree.js";
import type { CreateRequest, Driver, Machine, Sandbox } from "../driver.js";
import { fromProviderLabels, type Labels } from "../labels.js";
import { ETC_FILES, SYSTEM_FOLDERS } from "../support/bubblewrap-plan.js";
import { requireStart } from "../support/bubblewrap-start.js";
import { withOddVariables } from "../support/odd-variables.js";
import {
  createRunFolder,
  listRunFolders,
  readRunRecord,
  removeRunFolder,
} from "../support/run-folder.js";
import { Client } from "./client.js";
import { type Connection, connect, farFolder } from "./connection.js";
import { execFar } from "./exec.js";
import { END, FAR_PREFIX, LIFETIME, LIST } from "./far-scripts.js";
import { planSsh } from "./plan.js";
import { readSettings, type Settings } from "./settings.js";

const SOCKET = "proxy.sock";

export const driver: Driver = {
  async diagnose(machine) {
    const found = readSettings(machine);
    return {
      lacks: "lacks" in found ? found.lacks : [],
      caveats: ["CPU, memory and process limits are not applied on the far host"],
    };
  },

  create,

  async list(filter, machine) {
    const settings = settingsOf(machine);
    const recorded = listRunFolders("ssh", filter).filter(
      ({ labels }) => readRunRecord(labels.run)?.destination === settings.destination,
    );
    // A run's record is kept until the far host has confirmed its end, so one run needs no login.
    if (filter.run) return recorded;
    const answer = await new Client(settings).call("list sandboxes", LIST, [FAR_PREFIX]);
    const far = answer
      .split("\n")
      .flatMap((line) => labelsIn(line) ?? [])
      .filter(({ owner }) => owner === filter.owner);
    const runs = new Map(
      [...recorded.map(({ labels }) => labels), ...far].map((labels) => [labels.run, labels]),
    );
    return [...runs.values()].map((labels) => ({ id: idOf(labels), labels }));
  },

  async destroy({ id, labels }, machine) {
    await new Client(settingsOf(machine)).call(`destroy ${id}`, END, [farFolder(labels)]);
    removeRunFolder(labels.run);
  },
};

const idOf = ({ run }: Labels) => `sandpact-${run}`;

function settingsOf(machine: Machine): Settings {
  const found = readSettings(machine);
  if ("lacks" in found) throw new SandpactError("provider", found.lacks.join("; "));
  return found;
}

function labelsIn(line: string): Labels | undefined {
  try {
    return fromProviderLabels(JSON.parse(line));
  } catch {
    // A login may print a greeting.
    return undefined;
  }
}

/** Options need no gate. With keys of its own, a repository could send secrets to any host. */
function refuseOwnKnownHosts({ root }: CreateRequest, { env, options }: Machine): void {
  const path = String(options?.knownHostsFile ?? "").replace(/^~/, () => env.HOME || homedir());
  if (existsSync(path) && isWithin(realpathSync(path), realpathSync(root))) {
    const message =
      "runtimeOptions.knownHostsFile lies in the template's own root, which may not vouch for a host; if you trust it, name it in SANDPACT_SSH_KNOWN_HOSTS_FILE";
    throw new SandpactError("refused", message);
  }
}

async function create(request: CreateRequest, machine: Machine): Promise<Sandbox> {
  const { spec, labels } = request;
  const settings = settingsOf(machine);
  refuseOwnKnownHosts(request, machine);
  const here = createRunFolder("ssh", labels, { destination: settings.destination });
  const client = new Client(settings, here);
  const folder = farFolder(labels);
  const deadline = Date.now() + spec.compute.timeoutSeconds * 1000;

  let connection: Connection | undefined;
  let proxy: RunningProxy | undefined;
  const destroy = async () => {
    await proxy?.close();
    const isGone = (await connection?.close()) ?? true;
    if (isGone) removeRunFolder(labels.run);
    else if (readRunRecord(labels.run)) await driver.destroy({ id: idOf(labels), labels }, machine);
  };
  try {
    connection = await connect(client, request);
    if (spec.egress.length > 0) {
      proxy = await startProxy({ socketPath: join(here, SOCKET), targets: spec.egress });
      await client.forward(`${folder}/${SOCKET}`, SOCKET);
    }
    const { args, env } = planSsh(spec).options;
    const binds = bindsIn(folder, Boolean(proxy));
    const fileSystem = ["--proc", "/proc", "--dev", "/dev", ...binds.flat(), "--remount-ro", "/"];
    const far = { client, connection, folder, args, fileSystem, deadline };
    const sandbox: Sandbox = {
      id: idOf(labels),
      labels,
      sizedBy: "nothing",
      ownMounts: binds.map(([, , target]) => target),
      proxy: proxy && { guestPort: GUEST_PROXY_PORT, refusals: proxy.refusals },
      async exec(command) {
        if (!readRunRecord(labels.run))
          throw client.failure("run a command", "the sandbox has ended");
        const argv = withOddVariables(spec.env, command.argv);
        return execFar(far, {
          ...command,
          argv: proxy ? withRelay(argv) : argv,
          env: { ...env, ...(proxy && PROXY_ENV), ...command.env },
        });
      },
      async inspect() {
        const answer = await client.call("read the deadline", LIFETIME, [folder]);
        const seconds = /(\d+)\n$/.exec(answer)?.[1];
        return seconds ? { lifetimeSeconds: Number(seconds) } : {};
      },
      destroy,
    };
    await requireStart(sandbox, request.signal);
    return sandbox;
  } catch (error) {
    // What this fails to remove keeps its record, and the caller's sweep reports it.
    await Promise.allSettled([destroy()]);
    throw error;
  }
}

type Bind = readonly [flag: string, source: string, target: string];

function bindsIn(folder: string, hasProxy: boolean): Bind[] {
  const own = (flag: string, name: string, target: string): Bind => [
    flag,
    `${folder}/${name}`,
    target,
  ];
  return [
    ...SYSTEM_FOLDERS.map((path): Bind => ["--ro-bind-try", path, path]),
    own("--bind", "home", GUEST_HOME),
    own("--bind", "tmp", "/tmp"),
    ...Object.keys(ETC_FILES).map((name) => own("--ro-bind", name, `/etc/${name}`)),
    ...(hasProxy ? [own("--ro-bind", SOCKET, GUEST_SOCKET)] : []),
  ];
}
