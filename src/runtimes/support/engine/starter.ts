import { posix } from "node:path";
import { hostLines, needsLowPorts } from "../../../egress/direct.js";
import { messageOf } from "../../../finding/error.js";
import type { CreateRequest } from "../../driver.js";
import { createRunFolder, readRunRecord, runFolder } from "../run-folder.js";
import type { Cli } from "./cli.js";
import { containerName, labelFlags, partName, removeContainers } from "./containers.js";
import type { Engine, Host, User } from "./engine.js";
import { withoutUnbound } from "./host.js";
import { hostMountFlag } from "./mounts.js";
import { keeperCommand, type RunOptions } from "./plan.js";
import { explainMissing } from "./same-files.js";
import { SETUP_FLAGS, setupCommand } from "./setup.js";
import { createVolumes, ETC, etcFlag, volumeFlag } from "./volumes.js";

/** The least that is left after `stopAll`, so that a deadline does not cost the work. */
export const SAVING_SECONDS = 60;
const LOW_PORTS = "ip_unprivileged_port_start";
const UNTIL_REMOVED = 2 ** 31 - 1;

export type Request = Pick<CreateRequest<RunOptions>, "plan" | "spec" | "labels" | "mounts">;

/** Makes the volumes of one sandbox, and starts each of its containers. */
export class Starter {
  /** The name of the workload's container. */
  readonly id: string;
  readonly folder: string;
  /** The caller's own ids, so that a mount's files keep their owner. Root is replaced. */
  readonly user: User;
  readonly hasOwnEtc: boolean;
  /** The template's own mounts. Those that follow them are covers, which need no file of this machine. */
  readonly binds: Request["mounts"];
  readonly tmpfsFolders: readonly string[];
  readonly #holder: string;
  readonly #volumeFlags: readonly string[];
  /** What every container of this sandbox is run with. */
  #flags: readonly string[] = [];
  /** What only the workload's container gets. */
  #hostMounts: readonly string[];
  #endsAt = 0;

  constructor(
    private readonly engine: Engine,
    private readonly cli: Cli,
    private readonly request: Request,
    private readonly imageVolumes: readonly string[],
    private readonly host: Host,
  ) {
    const { labels, plan, spec, mounts } = request;
    const { volumes } = plan.options;
    this.id = containerName(labels.run);
    this.folder = runFolder(labels.run);
    this.user = spec.root
      ? { uid: 0, gid: 0 }
      : { uid: process.getuid?.() || 1000, gid: process.getgid?.() || 1000 };
    const mounted = mounts.map(({ guestPath }) => posix.resolve("/", guestPath));
    this.hasOwnEtc = ![...imageVolumes, ...mounted].includes(ETC);
    this.binds = mounts.slice(0, spec.mounts.length);
    this.tmpfsFolders = volumes.flatMap(({ containerPath, tmpfsKib }) =>
      tmpfsKib ? containerPath : [],
    );
    this.#holder = partName(labels.run, "files");
    this.#volumeFlags = volumes.map((each) => volumeFlag(labels, each));
    const covers = mounts.slice(spec.mounts.length).map(({ guestPath }) => guestPath);
    this.#hostMounts = [...this.binds.map(hostMountFlag), ...covers.map(engine.emptyFolderFlag)];
  }

  get secondsLeft(): number {
    return Math.floor((this.#endsAt - Date.now()) / 1000);
  }

  async create(): Promise<void> {
    const { plan, spec } = this.request;
    await this.#prepare();
    const etc = this.hasOwnEtc ? [{ containerPath: ETC }] : [];
    await createVolumes(this.engine, this.cli, this.request, [...plan.options.volumes, ...etc]);
    // A tmpfs volume is emptied when the last container that mounts it ends.
    if (this.tmpfsFolders.length > 0) await this.#run(this.#holder, UNTIL_REMOVED);
    await this.#setUp();
    await this.#start(spec.compute.timeoutSeconds);
  }

  async reopen(seconds: number): Promise<void> {
    await this.#prepare();
    await this.replace(seconds);
  }

  /** Gives the workload a new container, on the same volumes. */
  async replace(seconds: number): Promise<void> {
    await this.#removeAllButHolder();
    await this.#start(seconds);
  }

  runArgs(name: string, seconds: number, flags: readonly string[]): string[] {
    const all = [...this.#flags, ...this.engine.deadlineFlags(seconds), `--name=${name}`, ...flags];
    return ["run", ...all, this.request.plan.options.image];
  }

  /** The folder comes first, so that `reap` finds all that follows. */
  async #prepare(): Promise<void> {
    const { engine, cli, host, imageVolumes, user, folder } = this;
    const { labels, plan, spec } = this.request;
    const { flags, image } = plan.options;
    if (!readRunRecord(labels.run)) createRunFolder(engine.name, labels);
    const launch = { spec, labels, image, imageVolumes, cli, host, user, folder };
    const local = await engine.launchFlags(launch);
    this.#flags = [...withoutUnbound(flags, host), ...labelFlags(labels), ...local];
  }

  /** In a container of its own, so that the image's programs never see the host's files as root. */
  async #setUp(): Promise<void> {
    const { engine, user, hasOwnEtc } = this;
    const { labels, plan, spec } = this.request;
    const etc = hasOwnEtc ? [etcFlag(labels, "rw")] : [];
    const flags = [...SETUP_FLAGS, ...this.#volumeFlags, ...etc];
    const command = setupCommand({
      user,
      volumes: plan.options.volumes,
      mounts: this.binds,
      hasOwnEtc,
      hostLines: engine.needsHosts ? hostLines(spec) : undefined,
    });
    const args = this.runArgs(partName(labels.run, "setup"), SAVING_SECONDS, flags);
    await this.cli.call([...args, ...command], { cwd: this.folder, ignoreOutput: true });
    if (hasOwnEtc) this.#hostMounts = [etcFlag(labels, "ro"), ...this.#hostMounts];
  }

  async #run(name: string, seconds: number, flags: readonly string[] = []): Promise<void> {
    const args = [
      ...this.runArgs(name, seconds, [...this.#volumeFlags, ...flags]),
      ...keeperCommand(seconds),
    ];
    await this.cli.call(args, { cwd: this.folder, ignoreOutput: true });
  }

  async #start(seconds: number): Promise<void> {
    this.#endsAt = Date.now() + seconds * 1000;
    const run = (...more: string[]) => this.#run(this.id, seconds, [...this.#hostMounts, ...more]);
    await (needsLowPorts(this.request.spec) ? run(`--sysctl=net.ipv4.${LOW_PORTS}=0`) : run())
      .catch(async (error) => {
        // The sandbox is no weaker without it, and the relay tells what it then cannot do.
        if (!messageOf(error).includes(LOW_PORTS)) throw error;
        await this.#removeAllButHolder();
        await run();
      })
      .catch((error) => {
        throw explainMissing(error, this.engine.name, this.binds);
      });
  }

  #removeAllButHolder(): Promise<void> {
    return removeContainers(this.engine, this.cli, this.request.labels, this.#holder);
  }
}
