import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import limitsScript from "../../../../guest/engine-limits.sh?raw";
import stopScript from "../../../../guest/engine-stop.sh?raw";
import type { Loopback } from "../../../egress/relay.js";
import { proxyVariables } from "../../../egress/variables.js";
import { SandpactError } from "../../../finding/error.js";
import type { Command, HitLimit, Inspection, Instance } from "../../driver.js";
import type { Labels } from "../../labels.js";
import { removeRunFolder } from "../run-folder.js";
import type { Cli } from "./cli.js";
import {
  imageDigestOf,
  inspect,
  inspectContainer,
  partName,
  removeContainers,
} from "./containers.js";
import type { Engine, Host } from "./engine.js";
import { engineTransport, runScript, spawnThrough } from "./exec.js";
import { unboundNotes } from "./host.js";
import { loopbackOf } from "./loopback.js";
import { ENGINE_MOUNTS } from "./mounts.js";
import { HOME, KEEPER_ID, keeperOf } from "./plan.js";
import { freeReserve, keepReserve } from "./reserve.js";
import { requireSameFiles } from "./same-files.js";
import { type Request, SAVING_SECONDS, Starter } from "./starter.js";
import { ETC, removeVolumes } from "./volumes.js";

const LIMITS: readonly HitLimit[] = ["memoryMb", "diskMb", "maxProcesses"];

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
  readonly #starter: Starter;
  readonly #hits = new Set<HitLimit>();
  #variables: Readonly<Record<string, string>> = {};
  #stopping: Promise<unknown> = Promise.resolve();
  #isDestroyed = false;

  constructor(
    private readonly engine: Engine,
    private readonly cli: Cli,
    private readonly request: Request,
    /** The image's volumes that no mount of ours covers. */
    imageVolumes: readonly string[],
    private readonly host: Host,
  ) {
    const { labels, plan, spec } = request;
    this.#starter = new Starter(engine, cli, request, imageVolumes, host);
    const { id, folder, hasOwnEtc } = this.#starter;
    const volumes = plan.options.volumes.map(({ containerPath }) => containerPath);
    this.id = id;
    this.labels = labels;
    this.ownMounts = [...ENGINE_MOUNTS, ...volumes, ...imageVolumes, ...(hasOwnEtc ? [ETC] : [])];
    this.notes = unboundNotes(host, spec);
    this.loopback = { ...loopbackOf(cli, id, folder), hasNames: hasOwnEtc || !engine.needsHosts };
  }

  async create(): Promise<void> {
    const { binds, user } = this.#starter;
    await this.#starter.create();
    await requireSameFiles(this.#transport(this.#userIds), binds, this.host, user);
    this.#keepReserve();
  }

  /** Takes over the volumes of an abandoned sandbox. */
  async reopen(seconds: number): Promise<void> {
    freeReserve(this.labels);
    await this.#starter.reopen(seconds);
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
    const printed = await runScript(asKeeper, limitsScript, this.#starter.tmpfsFolders);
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
      await this.#starter.replace(Math.max(this.#starter.secondsLeft, SAVING_SECONDS));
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
    const { uid, gid } = this.#starter.user;
    return `${uid}:${gid}`;
  }

  #keepReserve(): void {
    if (this.request.plan.options.volumes.some(({ tmpfsKib }) => !tmpfsKib))
      keepReserve(this.labels);
  }

  /** Quicker than a new container, and it needs no room on the engine's disk. */
  async #stopInPlace(): Promise<boolean> {
    const { capabilities } = this.request.spec;
    // With a capability, a process may have become another user. Files in a tmpfs hold memory.
    if (capabilities.length > 0 || this.#starter.tmpfsFolders.length > 0) return false;
    if (this.#starter.secondsLeft < SAVING_SECONDS) return false;
    // The workload's user may signal all its processes. With another group, none of them can trace it.
    const inside = this.#transport(`${this.#starter.user.uid}:${KEEPER_ID}`);
    return (await runScript({ ...inside, outsideArgs: undefined }, stopScript)) !== undefined;
  }

  /** What the engine remembers of a container that has ended. */
  async #ranOutOfMemory(): Promise<boolean> {
    if (existsSync(join(this.#starter.folder, "oom"))) return true;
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
      return this.#starter.runArgs(name, SAVING_SECONDS, beside);
    };
    const rest = { folder: this.#starter.folder, env, outsideArgs };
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
