import { randomBytes } from "node:crypto";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import limitsScript from "../../../../guest/engine-limits.sh?raw";
import stopScript from "../../../../guest/engine-stop.sh?raw";
import { hostLines, needsLowPorts } from "../../../egress/direct.js";
import type { Loopback } from "../../../egress/relay.js";
import { proxyVariables } from "../../../egress/variables.js";
import { messageOf, SandpactError } from "../../../finding/error.js";
import type { Command, CreateRequest, HitLimit, Inspection, Instance } from "../../driver.js";
import type { Labels } from "../../labels.js";
import { createRunFolder, readRunRecord, removeRunFolder, runFolder } from "../run-folder.js";
import type { Cli } from "./cli.js";
import {
  containerName,
  imageDigestOf,
  inspectContainer,
  labelFlags,
  partName,
  removeContainers,
} from "./containers.js";
import type { Engine, Host, User } from "./engine.js";
import { engineTransport, runScript, spawnThrough } from "./exec.js";
import { unboundNotes, withoutUnbound } from "./host.js";
import { loopbackOf } from "./loopback.js";
import { hostMountFlag } from "./mounts.js";
import { HOME, KEEPER_ID, keeperCommand, keeperOf, type RunOptions } from "./plan.js";
import { explainMissing, requireSameFiles } from "./same-files.js";
import { SETUP_FLAGS, setupCommand } from "./setup.js";
import { createVolumes, ETC, etcFlag, removeVolumes, volumeFlag } from "./volumes.js";

export const ENGINE_MOUNTS = [
  ...["/proc", "/sys", "/dev", "/run/.containerenv"],
  ...["/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/passwd", "/etc/group"],
];

/** The least that is left after `stopAll`, so that a deadline does not cost the work. */
const SAVING_SECONDS = 60;
const LOW_PORTS = "ip_unprivileged_port_start";
const UNTIL_REMOVED = 2 ** 31 - 1;
const LIMITS: readonly HitLimit[] = ["memoryMb", "diskMb", "maxProcesses"];

/** On a full disk an engine can neither exec nor remove, so a little of it is kept back until then. */
const RESERVE_BYTES = 2 * 2 ** 20;
const reserveOf = ({ run }: Labels) => join(runFolder(run), "reserve");

function freeReserve(labels: Labels): void {
  if (readRunRecord(labels.run)) rmSync(reserveOf(labels), { force: true });
}

type Request = Pick<CreateRequest<RunOptions>, "plan" | "spec" | "labels" | "mounts">;

/**
 * A container and the volumes that hold its files. The volumes outlive it, so whatever a command did
 * to one container, another can take its place.
 */
export class EngineSandbox implements Instance {
  readonly sizedBy = "cgroup";
  readonly id: string;
  readonly labels: Labels;
  readonly ownMounts: readonly string[];
  readonly loopback: Loopback;
  readonly notes: readonly string[];
  readonly #folder: string;
  /** The caller's own ids, so that a mount's files keep their owner. Root is replaced. */
  readonly #user: User;
  readonly #hasOwnEtc: boolean;
  readonly #hits = new Set<HitLimit>();
  /** What every container of this sandbox is run with. */
  #flags: readonly string[] = [];
  /** What only the workload's container gets. */
  #hostMounts: readonly string[];
  #variables: Readonly<Record<string, string>> = {};
  #endsAt = 0;
  #stopping: Promise<unknown> = Promise.resolve();
  #isDestroyed = false;

  constructor(
    private readonly engine: Engine,
    private readonly cli: Cli,
    private readonly request: Request,
    /** The image's volumes that no mount of ours covers. */
    private readonly imageVolumes: readonly string[],
    private readonly host: Host,
  ) {
    const { labels, plan, spec, mounts } = request;
    const volumes = plan.options.volumes.map(({ containerPath }) => containerPath);
    this.id = containerName(labels.run);
    this.labels = labels;
    const taken = [
      ...imageVolumes,
      ...mounts.map(({ guestPath }) => posix.resolve("/", guestPath)),
    ];
    this.#hasOwnEtc = !taken.includes(ETC);
    this.ownMounts = [
      ...ENGINE_MOUNTS,
      ...volumes,
      ...imageVolumes,
      ...(this.#hasOwnEtc ? [ETC] : []),
    ];
    this.notes = unboundNotes(host, spec);
    this.#folder = runFolder(labels.run);
    const hasNames = this.#hasOwnEtc || !engine.needsHosts;
    this.loopback = { ...loopbackOf(cli, this.id, this.#folder), hasNames };
    const covers = mounts.slice(spec.mounts.length).map(({ guestPath }) => guestPath);
    this.#hostMounts = [...this.#binds.map(hostMountFlag), ...covers.map(engine.emptyFolderFlag)];
    this.#user = spec.root
      ? { uid: 0, gid: 0 }
      : { uid: process.getuid?.() || 1000, gid: process.getgid?.() || 1000 };
  }

  async create(): Promise<void> {
    const { plan, spec } = this.request;
    const { volumes } = plan.options;
    await this.#prepare();
    const etc = this.#hasOwnEtc ? [{ containerPath: ETC }] : [];
    await createVolumes(this.engine, this.cli, this.request, [...volumes, ...etc]);
    // A tmpfs volume is emptied when the last container that mounts it ends.
    if (this.#tmpfsFolders.length > 0) await this.#run(this.#holder, UNTIL_REMOVED);
    await this.#setUp();
    await this.#start(spec.compute.timeoutSeconds);
    await requireSameFiles(this.#transport(this.#userIds), this.#binds, this.host, this.#user);
    this.#keepReserve();
  }

  /** Takes over the volumes of an abandoned sandbox. */
  async reopen(seconds: number): Promise<void> {
    freeReserve(this.labels);
    await this.#prepare();
    await this.#replace(seconds);
  }

  spawn(command: Command) {
    return spawnThrough(this.#transport(this.#userIds), command);
  }

  addVariables(env: Readonly<Record<string, string>>): void {
    this.#variables = { ...this.#variables, ...env };
  }

  inspect(): Promise<Inspection> {
    return inspect(this.engine, this.cli, this.id);
  }

  async limitsHit(): Promise<HitLimit[]> {
    const asKeeper = this.#transport(keeperOf(this.request.spec));
    const printed = await runScript(asKeeper, limitsScript, this.#tmpfsFolders);
    const hits = printed?.split("\n") ?? ((await this.#ranOutOfMemory()) ? ["memoryMb"] : []);
    for (const limit of LIMITS) if (hits.includes(limit)) this.#hits.add(limit);
    return LIMITS.filter((limit) => this.#hits.has(limit));
  }

  stopAll(): Promise<void> {
    const stopped = this.#stopping.then(async () => {
      if (this.#isDestroyed) throw new SandpactError("usage", `the sandbox ${this.id} is closed`);
      freeReserve(this.labels);
      if (await this.#stopInPlace()) return;
      // The counters go with the container.
      await this.limitsHit();
      await this.#replace(Math.max(this.#secondsLeft, SAVING_SECONDS));
    });
    this.#stopping = stopped.catch(() => {});
    return stopped;
  }

  async endPhase(): Promise<void> {
    await this.stopAll();
    this.#keepReserve();
  }

  async imageId(): Promise<string> {
    return imageDigestOf(await inspectContainer(this.cli, this.id));
  }

  async destroy(): Promise<void> {
    this.#isDestroyed = true;
    await this.#stopping;
    await removeSandbox(this.engine, this.cli, this.labels);
  }

  get #userIds() {
    return `${this.#user.uid}:${this.#user.gid}`;
  }

  /** The template's own mounts. Those that follow them are covers, which need no file of this machine. */
  get #binds() {
    return this.request.mounts.slice(0, this.request.spec.mounts.length);
  }

  get #volumeFlags() {
    return this.request.plan.options.volumes.map((each) => volumeFlag(this.labels, each));
  }

  get #holder() {
    return partName(this.labels.run, "files");
  }

  get #secondsLeft() {
    return Math.floor((this.#endsAt - Date.now()) / 1000);
  }

  get #tmpfsFolders() {
    const { volumes } = this.request.plan.options;
    return volumes.flatMap(({ containerPath, tmpfsKib }) => (tmpfsKib ? containerPath : []));
  }

  #keepReserve(): void {
    if (this.request.plan.options.volumes.some(({ tmpfsKib }) => !tmpfsKib))
      writeFileSync(reserveOf(this.labels), randomBytes(RESERVE_BYTES));
  }

  /** The folder comes first, so that `reap` finds all that follows. */
  async #prepare(): Promise<void> {
    const { engine, cli, host, labels, imageVolumes } = this;
    const { plan, spec } = this.request;
    const { flags, image } = plan.options;
    if (!readRunRecord(labels.run)) createRunFolder(engine.name, labels);
    const launch = { spec, labels, image, imageVolumes, cli, host };
    const local = await engine.launchFlags({ ...launch, user: this.#user, folder: this.#folder });
    this.#flags = [...withoutUnbound(flags, host), ...labelFlags(labels), ...local];
  }

  /** In a container of its own, so that the image's programs never see the host's files as root. */
  async #setUp(): Promise<void> {
    const { labels, engine } = this;
    const hasOwnEtc = this.#hasOwnEtc;
    const flags = [
      ...SETUP_FLAGS,
      ...this.#volumeFlags,
      ...(hasOwnEtc ? [etcFlag(labels, "rw")] : []),
    ];
    const command = setupCommand({
      user: this.#user,
      volumes: this.request.plan.options.volumes,
      mounts: this.#binds,
      hasOwnEtc,
      hostLines: engine.needsHosts ? hostLines(this.request.spec) : undefined,
    });
    const args = this.#runArgs(partName(labels.run, "setup"), SAVING_SECONDS, flags);
    await this.cli.call([...args, ...command], { cwd: this.#folder, ignoreOutput: true });
    if (hasOwnEtc) this.#hostMounts = [etcFlag(labels, "ro"), ...this.#hostMounts];
  }

  #runArgs(name: string, seconds: number, flags: readonly string[]): string[] {
    const all = [...this.#flags, ...this.engine.deadlineFlags(seconds), `--name=${name}`, ...flags];
    return ["run", ...all, this.request.plan.options.image];
  }

  async #run(name: string, seconds: number, flags: readonly string[] = []): Promise<void> {
    const args = [
      ...this.#runArgs(name, seconds, [...this.#volumeFlags, ...flags]),
      ...keeperCommand(seconds),
    ];
    await this.cli.call(args, { cwd: this.#folder, ignoreOutput: true });
  }

  async #start(seconds: number): Promise<void> {
    this.#endsAt = Date.now() + seconds * 1000;
    const run = (...more: string[]) => this.#run(this.id, seconds, [...this.#hostMounts, ...more]);
    await (needsLowPorts(this.request.spec) ? run(`--sysctl=net.ipv4.${LOW_PORTS}=0`) : run())
      .catch(async (error) => {
        // The sandbox is no weaker without it, and the relay tells what it then cannot do.
        if (!messageOf(error).includes(LOW_PORTS)) throw error;
        await removeContainers(this.engine, this.cli, this.labels, this.#holder);
        await run();
      })
      .catch((error) => {
        throw explainMissing(error, this.engine.name, this.#binds);
      });
  }

  async #replace(seconds: number): Promise<void> {
    await removeContainers(this.engine, this.cli, this.labels, this.#holder);
    await this.#start(seconds);
  }

  /** Quicker than a new container, and it needs no room on the engine's disk. */
  async #stopInPlace(): Promise<boolean> {
    const { capabilities } = this.request.spec;
    // With a capability, a process may have become another user. Files in a tmpfs hold memory.
    if (capabilities.length > 0 || this.#tmpfsFolders.length > 0) return false;
    if (this.#secondsLeft < SAVING_SECONDS) return false;
    // The workload's user may signal all its processes. With another group, none of them can trace it.
    const inside = this.#transport(`${this.#user.uid}:${KEEPER_ID}`);
    return (await runScript({ ...inside, outsideArgs: undefined }, stopScript)) !== undefined;
  }

  /** What the engine remembers of a container that has ended. */
  async #ranOutOfMemory(): Promise<boolean> {
    if (existsSync(join(this.#folder, "oom"))) return true;
    const container = await inspectContainer(this.cli, this.id).catch(() => undefined);
    return container?.State.OOMKilled ?? false;
  }

  #transport(user: string) {
    const { id, labels, request } = this;
    const env = { HOME, ...request.spec.env, ...proxyVariables(request.spec), ...this.#variables };
    const beside = ["--detach=false", "--rm", `--pid=container:${id}`, `--user=${user}`];
    const outsideArgs = async () => {
      // Podman would start it again, for a whole new lifetime.
      if (!(await inspectContainer(this.cli, id)).State.Running) throw new Error(`${id} has ended`);
      const name = partName(labels.run, randomBytes(4).toString("hex"));
      return this.#runArgs(name, SAVING_SECONDS, beside);
    };
    const rest = { folder: this.#folder, env, outsideArgs };
    return engineTransport(this.cli, { id, user, workdir: HOME }, rest);
  }
}

/** The folder goes last, so that `reap` can still find a removal that fails half way. */
export async function removeSandbox(engine: Engine, cli: Cli, labels: Labels): Promise<void> {
  freeReserve(labels);
  await removeContainers(engine, cli, labels);
  await removeVolumes(cli, labels);
  removeRunFolder(labels.run);
}

export async function inspect(engine: Engine, cli: Cli, id: string): Promise<Inspection> {
  const container = await inspectContainer(cli, id);
  const { NanoCpus, Memory } = container.HostConfig;
  return {
    lifetimeSeconds: engine.lifetimeSeconds(container),
    cpu: NanoCpus ? NanoCpus / 1e9 : undefined,
    memoryMb: Memory ? Memory / 2 ** 20 : undefined,
  };
}
