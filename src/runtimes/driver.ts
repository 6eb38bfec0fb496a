import type { Readable, Writable } from "node:stream";
import type { Phase } from "../egress/brokered.js";
import type { Refusal } from "../egress/policy.js";
import type { Listener, Loopback } from "../egress/relay.js";
import { SandpactError } from "../finding/error.js";
import type { Ending, Watch } from "../host/child.js";
import type { BuildContext } from "../registry/build-context.js";
import type { Terminal } from "../work.js";
import type { Labels } from "./labels.js";
import type { Mount, Spec } from "./spec.js";

/** What a driver may know of the process that runs it. */
export interface Machine {
  /** Holds the provider's key and address. None of it may reach a sandbox. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** A template's `runtimeOptions`, which may say where its sandboxes are: an app, a namespace, a host. */
  readonly options?: Spec["options"];
  /** The certificates of `--ca-file`, in PEM: more roots to trust, here and in a sandbox. */
  readonly roots?: readonly string[];
}

/**
 * Creates, finds and destroys one runtime's sandboxes. A failure that the provider explains is
 * thrown as a SandpactError with the code `provider`, and is never retried with an option left out.
 */
export interface Driver<Options extends object = object> {
  /** Looks at this machine only: it creates nothing and calls no cloud. */
  diagnose(machine: Machine): Promise<Diagnosis>;
  /** If it throws, the caller sweeps by label, since the sandbox may exist all the same. */
  create(request: CreateRequest<Options>, machine: Machine): Promise<Instance>;
  /** Makes the spec's image, unless it exists. Whatever happens, only a finished image is left. */
  build?(request: BuildRequest, machine: Machine): Promise<void>;
  /** Opens the files that an abandoned sandbox left, from another process. Undefined if there are none. */
  attach?(sandbox: Listed, machine: Machine): Promise<Attached | undefined>;
  /** Everything that carries our labels for this owner, or only for one run of theirs. */
  list(
    filter: Pick<Labels, "owner"> & Partial<Pick<Labels, "run">>,
    machine: Machine,
  ): Promise<Listed[]>;
  /** Removes all that is left of a sandbox, in any process. It does nothing if that is gone. */
  destroy(sandbox: Listed, machine: Machine): Promise<void>;
  /** The least time between two creates, where the provider limits their rate. */
  readonly createIntervalMs?: number;
}

export interface Diagnosis {
  /** What stops the runtime from working here, each with what to do. Empty when it works. */
  readonly lacks: readonly string[];
  /** What it cannot enforce here, though it works. */
  readonly caveats: readonly string[];
}

export interface CreateRequest<Options extends object = object> {
  /** The runtime's own plan of the spec. */
  readonly plan: { readonly options: Options };
  readonly spec: Spec;
  readonly labels: Labels;
  /** The spec's mounts, resolved and judged again, then empty covers over parts of them. Mount only these. */
  readonly mounts: readonly ResolvedMount[];
  /** Real host paths that must not show through what the driver mounts for itself, such as /usr. */
  readonly hidden: readonly string[];
  /** The folder that a relative path in the template starts from. */
  readonly root: string;
  /** The template's own devcontainer.json, for a runtime that boots one. Without it, the plan is booted. */
  readonly devcontainerFile?: string;
  /** Asks it to give up early. It must still settle, so that the sweep finds what it made. */
  readonly signal: AbortSignal;
}

export interface BuildRequest extends Pick<CreateRequest, "spec" | "labels" | "signal"> {
  /** The name to give it. */
  readonly image: string;
  readonly context: BuildContext;
  /** Builds it though it exists, and takes no step from a cache. */
  readonly rebuild: boolean;
  /** Hears that there is something to build, and where this builder departs from the Dockerfile. */
  readonly onStart: (notes: readonly string[]) => void;
  /** Hears the builder's output as it comes, which is not yet safe to show. */
  readonly onOutput: (text: string) => void;
}

export interface ResolvedMount extends Mount {
  readonly realPath: string;
}

export interface Listed {
  readonly id: string;
  readonly labels: Labels;
}

/** What the probes and the sandbox's owner know of it. */
interface Described extends Listed {
  /** Asks the provider afresh, since it may not have kept what it was told. */
  inspect(): Promise<Inspection>;
  /** Also releases what this process holds for it. Safe to call twice. */
  destroy(): Promise<void>;
  /**
   * Sets the values of the spec's brokered secrets, outside the sandbox. It is called with dummies
   * before the probes, and with the real ones once it is admitted.
   */
  useSecrets?(values: Readonly<Record<string, string>>): Promise<void>;
  /** Ends every process of the workload from outside its limits, and frees what they held. */
  stopAll?(): Promise<void>;
  /** Differs whenever the system that it starts from does. */
  imageId?(): Promise<string | undefined>;
  /** Throws if this sandbox would give real work away, though it may be probed. */
  requireFitForWork?(): Promise<void>;
  /** The limits that the workload has run into so far. */
  limitsHit?(): Promise<readonly HitLimit[]>;
  /** What it does not keep on this machine, such as a limit that does not bind, each with its cure. */
  readonly notes?: readonly string[];
  /** What bounds its size: a cgroup that it sees at /sys/fs/cgroup, its own VM, or nothing. */
  readonly sizedBy: "cgroup" | "vm" | "nothing";
  /** The guest paths that the runtime mounts for itself, each with all that is below it. */
  readonly ownMounts: readonly string[];
  /** A container that has a network, which its provider filters. Any other has no route at all. */
  readonly hasFilteredNetwork?: boolean;
  /** A container whose root file system is its own copy of the image, which it may change. */
  readonly hasWritableImage?: boolean;
}

export type HitLimit = "memoryMb" | "diskMb" | "maxProcesses";

/** A sandbox as its driver gives it. */
export interface Instance extends Described {
  /** Files and background processes outlive a command, until the sandbox is destroyed. */
  spawn(command: Command & Shortcut): Spawned;
  /** Gives every later command these, which are not secret, where that is quicker than its `env`. */
  addVariables?(env: Readonly<Record<string, string>>): void;
  /** Ends every process between two phases, where `stopAll` would leave it unfit for more work. */
  endPhase?(): Promise<void>;
  /** Has its provider allow that phase's hosts and no others. It starts with the envelope's. */
  useHosts?(phase: Phase): Promise<void>;
  /** Given when it has no network but its loopback. Its owner then relays its egress and its ports. */
  readonly loopback?: Loopback;
}

/** Its `destroy` removes the sandbox, as the driver's does. */
export type Attached = Pick<Instance, "spawn" | "stopAll" | "destroy">;

export interface Command {
  /** Passed as it is: no shell reads it. */
  readonly argv: readonly string[];
  /** Added to the template's `env`. These may be secrets, so they never go into an argument. */
  readonly env?: Readonly<Record<string, string>>;
  /** An absolute guest path. If it cannot be entered, the command fails without starting. */
  readonly cwd?: string;
}

export interface Shortcut {
  /** The command only prints this file in base64, so a driver may fetch the file in its place. */
  readonly encodesFile?: string;
}

export interface Spawned {
  readonly stdin: Writable;
  /** End both after the command's last output. If they stay open, a short wait takes their place. */
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Ends the command and its descendants, even before it has started. `exited` then settles. */
  kill(): void;
  /**
   * The command's exit code, 127 included, or the signal that ended it. It settles once the command's
   * own output has reached this machine, whatever it left running in the background.
   */
  readonly exited: Promise<number | NodeJS.Signals>;
}

/** `exited` rejects with this when the driver cannot tell how a command ended. Another try may work. */
export class ConnectionLost extends SandpactError {
  constructor(message: string) {
    super("provider", message);
  }
}

/** A sandbox as its owner lends it to the probes and to commands. */
export interface Sandbox extends Described {
  exec(request: ExecRequest): Promise<ExecResult>;
  /** Its only way out, when egress is filtered on this machine. */
  readonly proxy?: ProxyView;
  /** Its only way in, when its ports are published on this machine. */
  readonly ingress?: IngressView;
}

export type ExecRequest = Command & Shortcut & Watch & { readonly terminal?: Terminal };
export type ExecResult = Ending;

/** What the provider says of a sandbox. A field that it does not report is left out. */
export interface Inspection {
  /** From its start to the deadline that the provider holds. */
  readonly lifetimeSeconds?: number;
  readonly cpu?: number;
  readonly memoryMb?: number;
}

export interface ProxyView {
  /** Where the guest reaches it, on its own loopback. */
  readonly guestPort: number;
  readonly refusals: () => readonly Refusal[];
  /** Why it could not use an allowed host, where the cure is outside the sandbox. */
  obstacleAt?(host: string): string | undefined;
}

export interface IngressView {
  /** Each port of the guest's, and the port of this machine's loopback that leads to it. */
  readonly published: readonly {
    readonly port: number;
    readonly hostPort: number;
    readonly address: string;
  }[];
  /** Listens in the guest, as a workload would. It gives what stops that. */
  listen(listeners: readonly Listener[]): Promise<() => Promise<void>>;
}
