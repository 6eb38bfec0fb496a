import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import hostEtcScript from "../../../guest/host-etc.sh?raw";
import lowPortsScript from "../../../guest/low-ports.pl?raw";
import { ConnectionLost } from "../driver.js";
import { type Labels, toProviderLabels } from "../labels.js";
import {
  type Bind,
  bindFlags,
  HOST_SYSTEM,
  hostEtcBinds,
  ownBinds,
} from "../support/bubblewrap/binds.js";
import { etcFiles } from "../support/bubblewrap/etc.js";
import { initArguments, START_TIMEOUT_MS, type Transport } from "../support/bubblewrap/init.js";
import { FILTERED_MACHINES, seccompFilter } from "../support/bubblewrap/seccomp.js";
import { runFolder } from "../support/run-folder.js";
import { abandon, Client, firstText } from "./client.js";
import type { Settings } from "./settings.js";

export const REMOTE_PREFIX = "/tmp/sandpact-ssh-";
/** ssh's own code for a failure. */
const FAILED = 255;
/** How long the connection outlasts the sandbox, for the clean-up. */
const SPARE_SECONDS = 60;
const LONGEST_GREETING = 2 ** 16;

export const remoteFolder = ({ run }: Labels) => REMOTE_PREFIX + run;

interface Guest {
  readonly args: readonly string[];
  readonly capabilities: readonly string[];
  /** This machine's hidden folders, in case the remote host is this machine. */
  readonly covers: readonly string[];
  /** More for its /etc/hosts. */
  readonly hostLines?: string;
  readonly needsLowPorts?: boolean;
}

/** The one connection that a sandbox's calls share. It is made again if it has been lost. */
export class Connection {
  readonly client: Client;
  /** What the remote host offers of its /etc. */
  #etc: readonly Bind[] = [];
  readonly #folder: string;
  #master?: ChildProcessWithoutNullStreams;
  /** Whether the remote folder has been made. */
  hasFolder = false;

  constructor(
    settings: Settings,
    private readonly labels: Labels,
    private readonly guest: Guest,
  ) {
    this.client = new Client(settings, runFolder(labels.run));
    this.#folder = remoteFolder(labels);
  }

  get binds(): Bind[] {
    return [...HOST_SYSTEM, ...this.#etc, ...ownBinds(this.#folder)];
  }

  /** Starts bwrap on the remote host, which kills it after that many seconds. */
  readonly start = async (seconds: number): Promise<Transport> => {
    const { client, guest } = this;
    if (!this.#master?.stdin.writable) await this.#open(seconds + SPARE_SECONDS);
    const filter = Array.from(seccompFilter(guest.capabilities), (byte) => `\\${byte.toString(8)}`);
    const child = client.start([
      ...["start", this.#folder, String(seconds)],
      ...[FILTERED_MACHINES.source, filter.join(""), guest.covers.join("\n")],
      guest.needsLowPorts ? lowPortsScript : "",
      ...[...guest.args, "--proc", "/proc", "--dev", "/dev", ...bindFlags(this.binds)],
      ...["--remount-ro", "/", "--setenv", "PATH", "/usr/bin:/bin:/usr/local/bin"],
      ...["--", "perl", ...initArguments(this.labels.run)],
    ]);
    let stopping: Promise<unknown> | undefined;
    return {
      child,
      kill: () => {
        // Killing the client would leave the sandbox running. The next connection stops it otherwise.
        stopping ??= client
          .call("stop the sandbox", ["stop", this.#folder])
          .catch(() => this.close())
          .then(() => abandon(child));
      },
      failure: (complaint) => client.failure("start a sandbox", complaint),
      loss: () => {
        if (stopping || (child.exitCode !== null && child.exitCode !== FAILED)) return undefined;
        this.close();
        return new ConnectionLost(`the connection to ${client.settings.destination} was lost`);
      },
    };
  };

  close(): void {
    if (this.#master) abandon(this.#master);
  }

  /** Only this process holds the connection's input, so it ends when we do. */
  async #open(seconds: number): Promise<void> {
    const { client, hasFolder } = this;
    const files = {
      labels: JSON.stringify(toProviderLabels(this.labels)),
      ...etcFiles(this.guest.hostLines),
    };
    const args = hasFolder
      ? ["reopen", this.#folder, String(seconds), hostEtcScript]
      : ["create", this.#folder, String(seconds), hostEtcScript, ...Object.entries(files).flat()];
    rmSync(join(runFolder(this.labels.run), "control"), { force: true });
    const master = client.start(args, ["-M"]);
    this.#master = master;
    const [greeting, complaint] = [firstText(LONGEST_GREETING), firstText()];
    master.stdin.on("error", () => {});
    master.stderr.on("data", complaint.add);
    master.on("error", (error) => complaint.add(Buffer.from(error.message)));
    const timer = setTimeout(abandon, START_TIMEOUT_MS, master);
    const isReady = await new Promise<boolean>((resolve) => {
      master.on("close", () => resolve(false));
      master.stdout.on("data", (chunk) => {
        greeting.add(chunk);
        if (/^ready$/m.test(greeting.read())) resolve(true);
      });
    });
    clearTimeout(timer);
    if (!isReady) {
      const reason = master.killed ? "no answer came in time" : complaint.read();
      const error = client.failure(hasFolder ? "reach the sandbox" : "start a sandbox", reason);
      const mayPass = hasFolder && (master.killed || master.exitCode === FAILED);
      throw mayPass ? new ConnectionLost(error.message) : error;
    }
    this.hasFolder = true;
    this.#etc = hostEtcBinds(greeting.read());
  }
}
