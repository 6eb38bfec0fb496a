import type { Readable } from "node:stream";
import type { Labels } from "./labels.js";
import type { Mount, Spec } from "./spec.js";

/** What a driver may know of the process that runs it. */
export interface Machine {
  /** Holds the provider's key and address. None of it may reach a sandbox. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** A template's `runtimeOptions`, which may say where its sandboxes are: an app, a namespace, a host. */
  readonly options?: Spec["options"];
}

/**
 * Creates, finds and destroys one runtime's sandboxes. A failure that the provider explains is
 * thrown as a SandpactError with the code `provider`, and is never retried with an option left out.
 */
export interface Driver {
  /** Looks at this machine only: it creates nothing and calls no cloud. */
  diagnose(machine: Machine): Promise<Diagnosis>;
  /** If it throws, the caller sweeps by label, since the sandbox may exist all the same. */
  create(request: CreateRequest, machine: Machine): Promise<Sandbox>;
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

export interface CreateRequest {
  readonly spec: Spec;
  readonly labels: Labels;
  /** The spec's mounts, with their links resolved and judged again. Mount only these. */
  readonly mounts: readonly ResolvedMount[];
  /** The folder that a relative path in the template starts from. */
  readonly root: string;
  /** The template's own devcontainer.json, for a runtime that boots one. Without it, the plan is booted. */
  readonly devcontainerFile?: string;
  /** Asks it to give up early. It must still settle, so that the sweep finds what it made. */
  readonly signal: AbortSignal;
}

export interface ResolvedMount extends Mount {
  readonly realPath: string;
}

export interface Listed {
  readonly id: string;
  readonly labels: Labels;
}

export interface Sandbox extends Listed {
  /** Files outlive a command. A command's own exit code, 127 included, is a result and is not thrown. */
  exec(request: ExecRequest): Promise<ExecResult>;
  /** Asks the provider afresh, since it may not have kept what it was told. */
  inspect(): Promise<Inspection>;
  /** Also releases what this process holds for it, such as its proxy. Safe to call twice. */
  destroy(): Promise<void>;
  /** What bounds its size: a cgroup that it sees at /sys/fs/cgroup, its own VM, or nothing. */
  readonly sizedBy: "cgroup" | "vm" | "nothing";
  /** The guest paths that the runtime mounts for itself, each with all that is below it. */
  readonly ownMounts: readonly string[];
  /** A container that has a network, which its provider filters. Any other has no route at all. */
  readonly hasFilteredNetwork?: boolean;
  /** A container whose root file system is its own copy of the image, which it may change. */
  readonly hasWritableImage?: boolean;
  /** Its only way out, when egress is filtered on this machine. */
  readonly proxy?: ProxyView;
}

export interface ExecRequest {
  /** Passed as it is: no shell reads it. */
  readonly argv: readonly string[];
  /** Added to the template's `env`. These may be secrets, so they never go into an argument. */
  readonly env?: Readonly<Record<string, string>>;
  readonly stdin?: string | Readable;
  /** If it gives a promise, the output waits for that where the runtime can. It must not reject. */
  readonly onStdout?: (chunk: Uint8Array) => unknown;
  readonly onStderr?: (chunk: Uint8Array) => unknown;
  /** The command is killed inside the sandbox when this passes, or when `signal` aborts. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

export interface ExecResult {
  /** 128+n after signal n, so never 0 for a command that was killed. */
  readonly exitCode: number;
  readonly timedOut: boolean;
}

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
}

export interface Refusal {
  readonly host: string;
  readonly port: number;
  readonly reason: "not-granted" | "non-public-address";
}
