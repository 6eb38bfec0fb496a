// The shapes that Sandcastle expects, declared here so that it is no dependency.
import type { OpenOptions } from "../../work.js";

export type SandcastleOptions = Omit<OpenOptions, "env" | "signal">;

export interface SandcastleExecOptions {
  readonly onLine?: (line: string) => void;
  readonly cwd?: string;
  readonly sudo?: boolean;
  readonly stdin?: string;
}

export interface SandcastleStreams {
  readonly stdin: NodeJS.ReadableStream;
  readonly stdout: NodeJS.WritableStream;
  readonly stderr: NodeJS.WritableStream;
  readonly cwd?: string;
}

export interface SandcastleHandle {
  readonly worktreePath: string;
  /** The runtime's own id of the sandbox. */
  readonly sandboxId?: string;
  exec(
    command: string,
    options?: SandcastleExecOptions,
  ): Promise<{ stdout: string; stderr: string; exitCode: number }>;
  interactiveExec(argv: string[], options: SandcastleStreams): Promise<{ exitCode: number }>;
  copyIn(hostPath: string, sandboxPath: string): Promise<void>;
  copyFileOut(sandboxPath: string, hostPath: string): Promise<void>;
  close(): Promise<void>;
}

export interface SandcastleProvider {
  readonly tag: "isolated";
  readonly name: string;
  readonly env: Record<string, string>;
  create(options: { readonly env: Record<string, string> }): Promise<SandcastleHandle>;
}
