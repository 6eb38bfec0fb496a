import type { ResolvedTemplate } from "../../resolved-template.js";
import type { Machine } from "../../runtimes/driver.js";
import type { Packed, Workspace } from "../send.js";
import type { Exec } from "../transport.js";

/** The run that a set-up is for. */
export interface Site {
  readonly resolved: ResolvedTemplate;
  /** None where the command gets an empty folder. */
  readonly packed?: Packed;
  readonly folder: string;
  readonly copy: readonly string[];
  readonly machine: Machine;
  readonly signal: AbortSignal;
  note(...lines: string[]): void;
  /** Sends the workspace as a run without a set-up has it. */
  readonly send: Send;
}

export type Send = (exec: Exec) => Promise<Workspace>;
