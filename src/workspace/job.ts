import type { ExecRequest, ExecResult } from "../runtimes/driver.js";
import { execStreaming } from "../sandbox/command.js";
import type { Opened } from "../sandbox/open.js";
import type { RunOptions, Streams } from "../work.js";
import type { Journal } from "./journal.js";
import type { Account } from "./runs/account.js";
import type { Details } from "./runs/record.js";
import type { Workspace } from "./send.js";

/** What a run does in its sandbox: a command, or a turn of an agent. */
export interface Job {
  /** For the record. */
  readonly command: readonly string[];
  perform(scene: Scene): Promise<ExecResult>;
  /** Brings out what else the record keeps of it, once the sandbox's processes have ended. */
  collect?(scene: Scene): Promise<Details>;
}

interface Parts {
  readonly workspace: Workspace;
  /** The run's own, on the host. Empty outside a repository, where nothing is saved. */
  readonly folder: string;
  readonly journal: Journal;
  readonly account: Account;
  readonly options: RunOptions;
}

export interface Scene extends Parts, Pick<Opened, "execPlain"> {
  /** In the workspace, with the secrets, until only the time for saving is left. */
  exec(
    command: Pick<ExecRequest, "argv" | "env" | "terminal">,
    streams: Streams,
  ): Promise<ExecResult>;
}

const IN_FOLDER = 'cd "$1" || exit 125; shift; exec "$@"';

export function sceneIn({ exec, execPlain, deadline }: Opened, parts: Parts): Scene {
  return {
    ...parts,
    execPlain,
    exec(command, streams) {
      const left = deadline - Date.now();
      // The sandbox's end is hard, so the patch must be out by then.
      const forSaving = Math.min(Math.max(left / 10, 10_000), 120_000, left / 2);
      const request = {
        ...command,
        argv: ["/bin/sh", "-c", IN_FOLDER, "sh", parts.workspace.guestPath, ...command.argv],
        timeoutMs: Math.max(left - forSaving, 1),
        signal: parts.options.signal,
      };
      return execStreaming(exec, request, streams);
    },
  };
}

export function commandJob(argv: readonly string[]): Job {
  return {
    command: argv,
    perform: ({ exec, account, options }) =>
      exec({ argv, terminal: options.terminal }, account.recording(options)),
  };
}
