/// <reference lib="esnext.disposable" preserve="true" />
import type { PlanOptions } from "./options.js";

export interface OpenOptions extends PlanOptions {
  /** Holds the values of the secret slots, and the provider's key. The default is the process's own. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** A file of NAME=value lines, from which only the declared slots are taken. */
  readonly envFile?: string;
  /** More roots to trust, in PEM or DER. The default is the file that SANDPACT_CA_FILE names. */
  readonly caFile?: string;
  /** A URL outside, which the sandbox must not reach. */
  readonly canary?: string;
  /** Goes on though egress, mounts or secrets are not proven closed. */
  readonly allowUnproven?: boolean;
  readonly signal?: AbortSignal;
}

export interface Streams {
  readonly stdin?: string | Uint8Array | AsyncIterable<Uint8Array | string>;
  /** If it gives a promise, the output waits for that where the runtime can. */
  readonly onStdout?: (chunk: Uint8Array) => unknown;
  readonly onStderr?: (chunk: Uint8Array) => unknown;
}

/** The caller's end of a terminal. The sandbox gets one of its own, of this size. */
export interface Terminal {
  readonly columns: number;
  readonly rows: number;
  /** The value for TERM. */
  readonly name?: string;
  /** It gives what stops the listening. */
  onResize?(listener: (columns: number, rows: number) => void): () => void;
}

export interface ExecOptions extends Streams {
  /** An absolute path in the sandbox. */
  readonly cwd?: string;
  /** Plain variables, for this command only. A secret belongs in a slot. */
  readonly env?: Readonly<Record<string, string>>;
  /** The default is what is left of the sandbox's lifetime. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export interface ExecOutcome {
  /** 128+n after signal n. */
  readonly exitCode: number;
  readonly timedOut: boolean;
  /** Empty if `onStdout` took it. */
  readonly stdout: string;
  readonly stderr: string;
}

export interface RefusedHost {
  readonly host: string;
  readonly port: number;
  /** The entry of `allowedEgressDomains` that would allow it. null where `validate` would refuse that entry. */
  readonly entry: string | null;
  /**
   * Given unless it is simply that no grant covers the host. `request`: `allowedRequests` refused a request.
   * `ruled-host`: the host takes only those requests, over HTTPS. `ruled-address`: it is the address of such a host.
   * `other-name`: a TLS hello or a Host header named another host. `setup-host`: it is open only during set-up.
   */
  readonly reason?: "request" | "ruled-host" | "ruled-address" | "other-name" | "setup-host";
  /** The template's `expectedRefusals` names it, so it comes with no advice. */
  readonly expected?: true;
  /** The request's method and path, or the other name. The sandbox chose it. */
  readonly detail?: string;
  /** The entry of `allowedRequests` that would allow the request, if one would and `validate` accepts it. */
  readonly rule?: { readonly host: string; readonly methods: string[]; readonly paths: string[] };
}

/** One of `ingressPorts`, on a local runtime. */
export interface PublishedPort {
  /** In the sandbox. */
  readonly port: number;
  /** Where this machine reaches it, such as `127.0.0.1:41234`. */
  readonly address: string;
}

export interface SandboxHandle extends AsyncDisposable {
  readonly template: string;
  readonly runtime: string;
  /** When the sandbox ends, in epoch milliseconds. */
  readonly deadline: number;
  /** What its mounts leave open, or this machine does not keep, such as a limit. */
  readonly notes: readonly string[];
  readonly ports: readonly PublishedPort[];
  /** No shell reads `argv`. The command gets the template's secrets. */
  exec(argv: readonly string[], options?: ExecOptions): Promise<ExecOutcome>;
  copyIn(hostPath: string, guestPath: string): Promise<void>;
  /** Gives notes on what it left out, such as links. */
  copyOut(guestPath: string, hostPath: string): Promise<string[]>;
  refused(): RefusedHost[];
  /** Throws unless it is confirmed that the sandbox is gone. Safe to call twice. */
  close(): Promise<void>;
}

export interface WorkspaceOptions {
  /** The commit to copy. The default is HEAD. */
  readonly base?: string;
  /** Files or folders to copy as they are now, though uncommitted or ignored. */
  readonly copy?: readonly string[];
  /** false runs the command in an empty folder. */
  readonly workspace?: boolean;
  /** Also keeps the commits on this new branch. */
  readonly branch?: string;
  /** Merges the commits, unless the command failed, the change is flagged or there is a conflict. */
  readonly merge?: boolean;
  /** Starts from the files that this saved run left, and from its agent's conversation. */
  readonly continue?: string;
  /** Gives the workspace the commits before its base, and their tags. */
  readonly history?: boolean;
  /** Paths in the workspace to bring back, though git ignores them. */
  readonly keep?: readonly string[];
  /** Hears each of the result's `notes` as it comes. */
  readonly onNote?: (note: string) => unknown;
}

/** One step of a run's log, in the same form for every agent. */
export type RunEvent =
  | { readonly type: "prompt" | "message"; readonly text: string }
  /** `input` is the command line of a shell tool, and the JSON arguments of any other. */
  | { readonly type: "tool"; readonly name: string; readonly input: string }
  /** What a tool gave back or, with `stream`, what the command printed. */
  | {
      readonly type: "output";
      readonly text: string;
      readonly stream?: "stdout" | "stderr";
      readonly failed?: boolean;
    };

/** Of one run, as its agent tells it. The three kinds of input do not overlap. */
export interface Usage {
  readonly inputTokens: number;
  readonly cacheCreationInputTokens: number;
  readonly cacheReadInputTokens: number;
  readonly outputTokens: number;
}

export interface RunOptions extends OpenOptions, WorkspaceOptions, Streams {
  /** For the list of runs. */
  readonly name?: string;
  /** Starts the template's agent with this. `argv` is then more arguments for the agent. */
  readonly prompt?: string;
  /** Hears each step of an agent as it comes, with secrets masked. */
  readonly onEvent?: (event: RunEvent) => unknown;
  /** Runs it on a terminal, whose keys are `stdin` and whose screen goes to `onStdout`. */
  readonly terminal?: Terminal;
  /** Hears where each port is published, just before the command starts. */
  readonly onPort?: (port: PublishedPort) => unknown;
}

export interface RunResult {
  readonly id: string;
  readonly template: string;
  readonly runtime: string;
  /** The command's own, 124 on timeout, or 125 if there are `errors`. */
  readonly exitCode: number;
  readonly timedOut: boolean;
  readonly base: string | null;
  /** The path of the saved patch. null when nothing changed. */
  readonly patch: string | null;
  readonly changed: readonly string[];
  readonly flagged: readonly { readonly path: string; readonly reason: string }[];
  readonly branch?: string;
  readonly merged: boolean;
  readonly refused: readonly RefusedHost[];
  /** Where on this machine each path of `keep` now is. */
  readonly kept: readonly string[];
  readonly usage?: Usage;
  readonly notes: readonly string[];
  /** What failed in sandpact or the provider once the command had started. */
  readonly errors: readonly string[];
}
