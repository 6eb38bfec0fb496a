import type { Machine } from "../runtimes/driver.js";
import type { Planned, SetupStage } from "../sandbox/open.js";
import type { Checkout } from "../source/checkout.js";
import { labelOf } from "../source/tree.js";
import type { WorkspaceOptions } from "../work.js";
import type { Earlier } from "./earlier.js";
import type { Journal } from "./journal.js";
import { keptPaths } from "./keep.js";
import { rawOf } from "./names.js";
import { pathsIn } from "./runs/patch.js";
import { createRunStore, type RunStore } from "./runs/store.js";
import { Unfinished } from "./runs/unfinished.js";
import { type Packed, packCommit, sendWorkspace, type Workspace } from "./send.js";
import type { SetUp } from "./setup/index.js";
import type { Send } from "./setup/site.js";
import type { Exec } from "./transport.js";

interface Request extends WorkspaceOptions {
  readonly cwd: string;
  readonly config?: string;
  readonly machine: Machine;
  readonly signal: AbortSignal;
  readonly journal: Journal;
  readonly earlier?: Earlier;
  /** The repository that keeps the run. */
  readonly repository?: Checkout;
}

const NOT_NOTED = "this run could not be recorded, so `sandpact reap` cannot save it after a kill";

/** The host's side of a run, until its command starts. The commit is packed while the sandbox boots. */
export class Start {
  /** None outside a repository, where there is nothing to save. */
  readonly store?: RunStore;
  unfinished?: Unfinished;
  folder = "";
  #id = "";
  #packing?: Promise<Packed | undefined>;
  #preparing?: Promise<SetUp>;
  #sendAfterSetup?: Send;

  constructor(private readonly request: Request) {
    this.store = request.repository && createRunStore(request.repository.top);
  }

  /** A failure is thrown by `setUp` or `send`. */
  readonly begin = (planned: Planned): void => {
    this.#id = planned.run;
    this.#packing = this.#pack(planned);
    this.#packing.catch(() => {});
    this.#preparing = planned.resolved.setup && this.#prepare(planned);
    this.#preparing?.catch(() => {});
  };

  readonly setUp = async (stage: SetupStage): Promise<void> => {
    const setUp = await this.#preparing;
    this.#sendAfterSetup = await setUp?.(stage);
  };

  async send(exec: Exec): Promise<Workspace> {
    const packed = await this.#packing;
    const workspace = await (this.#sendAfterSetup ?? this.#sendPlain)(exec);
    if (packed && !this.unfinished?.start(workspace)) workspace.notes.push(NOT_NOTED);
    return workspace;
  }

  /** Leaves nothing of a run whose command never started. */
  async discard(): Promise<void> {
    await Promise.allSettled([this.#packing, this.#preparing]);
    if (this.folder) this.store?.drop(this.#id);
    this.unfinished?.forget();
  }

  readonly #sendPlain: Send = async (exec) => {
    const { copy = [], keep = [], cwd } = this.request;
    const packed = await this.#packing;
    const kept = packed && keptPaths(keep, packed.checkout).map(rawOf);
    return { ...(await sendWorkspace(exec, { packed, copy, cwd })), kept };
  };

  async #prepare({ resolved }: Planned): Promise<SetUp> {
    const { copy = [], machine, signal, journal } = this.request;
    const { prepareSetup } = await import("./setup/index.js");
    const site = { resolved, packed: await this.#packing, folder: this.folder, copy, machine };
    return prepareSetup({ ...site, signal, note: journal.note, send: this.#sendPlain });
  }

  async #pack({ run: id, template, runtime, secrets, prepared }: Planned) {
    const { repository, workspace, base, branch, merge, cwd, config, machine } = this.request;
    if (!repository || !this.store) return undefined;
    const place = { top: repository.top, cwd, config };
    const slots = Object.keys(secrets);
    const begun = { id, template, runtime, branch, merge, slots, ...place };
    this.unfinished = Unfinished.begin(begun, machine);
    this.folder = this.store.begin(id);
    if (workspace === false) return undefined;
    const packed = await packCommit(repository, this.folder, base);
    // Neither the template, which is read from the disk, nor an earlier turn's change is missed.
    const own = rawOf(`${labelOf({ cwd: repository.top }, prepared.template.folder.path)}/`);
    const patch = this.request.earlier?.record.patch;
    const carried = new Set(
      (patch ? await pathsIn(repository.top, patch) : []).map((path) => path.toString("latin1")),
    );
    const isMissed = (path: string) =>
      !(path.startsWith(own) || (path.endsWith("/") && own.startsWith(path))) &&
      !path.endsWith(".sandpact-schema/") &&
      !carried.has(path);
    return { ...packed, uncommitted: packed.uncommitted.filter(isMissed) };
  }
}
