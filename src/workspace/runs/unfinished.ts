import {
  appendFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { codeOf } from "../../finding/error.js";
import { isGone, thisProcess } from "../../host/process.js";
import type { Machine } from "../../runtimes/driver.js";
import { ownerId } from "../../sandbox/ownership.js";
import { runLogPath } from "../../sandbox/run-log.js";
import type { Workspace } from "../send.js";
import type { TreeEntry } from "../store.js";

export interface RunIdentity {
  readonly id: string;
  readonly template: string;
  readonly runtime: string;
  readonly branch?: string;
  readonly merge?: boolean;
}

export interface Begun extends RunIdentity {
  readonly top: string;
  readonly cwd: string;
  readonly config?: string;
  /** The names of its secret slots. */
  readonly slots: readonly string[];
}

interface Sent
  extends Pick<Workspace, "guestPath" | "guestTop" | "carriesBytes" | "base" | "setup"> {
  readonly copiedFiles: [string, TreeEntry][];
  readonly stamps?: [string, string][];
}

export interface Progress {
  readonly begun?: Begun;
  /** Once the command may have started. */
  readonly sent?: Sent;
  readonly isSaved?: true;
}

const NAME = /^sandpact-unfinished\.(\w+)\.(\w+)\.([\d-]+)$/;
const nameFor = (id: string) => `sandpact-unfinished.${id}.${ownerId()}.${thisProcess()}`;
const placesOn = (machine: Machine) => [dirname(runLogPath(machine)), tmpdir()];

/**
 * What `reap` needs to finish a run whose process was killed. It lies outside the repository, so that
 * it is found from anywhere. Its name says who holds it, and each step adds one line, so a kill at any
 * moment leaves it usable.
 */
export class Unfinished {
  private constructor(
    private path: string,
    readonly id: string,
    readonly isAbandoned = false,
  ) {}

  /** Undefined if there is nowhere to write it. */
  static begin(begun: Begun, machine: Machine): Unfinished | undefined {
    return placesOn(machine)
      .map((place) => new Unfinished(join(place, nameFor(begun.id)), begun.id))
      .find((each) => each.#add({ begun }));
  }

  /** This user's, on this machine. */
  static all(machine: Machine): Unfinished[] {
    const [us, uid] = [ownerId(), process.getuid?.()];
    return [...new Set(placesOn(machine))].flatMap((place) =>
      namesIn(place).flatMap((name) => {
        const [, id = "", owner, holder = ""] = NAME.exec(name) ?? [];
        const path = join(place, name);
        const stats = owner === us ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
        const isOurs = stats?.isFile() && stats.uid === (uid ?? stats.uid);
        return isOurs ? new Unfinished(path, id, isGone(holder)) : [];
      }),
    );
  }

  /** False if it could not be written. */
  start(workspace: Workspace): boolean {
    const { guestPath, guestTop, carriesBytes, base, copiedFiles, stamps, setup } = workspace;
    const files = { copiedFiles: [...copiedFiles], stamps: stamps && [...stamps] };
    return this.#add({ sent: { guestPath, guestTop, carriesBytes, base, setup, ...files } });
  }

  markSaved(): void {
    this.#add({ isSaved: true });
  }

  /** Makes this process its holder, unless another was quicker. */
  claim(): boolean {
    const path = join(dirname(this.path), nameFor(this.id));
    try {
      renameSync(this.path, path);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return false;
      throw error;
    }
    this.path = path;
    return true;
  }

  read(): Progress {
    // Another process may have claimed it.
    const text = existsSync(this.path) ? readFileSync(this.path, "utf8") : "";
    return Object.assign({}, ...text.split("\n").map(stepIn));
  }

  forget(): void {
    rmSync(this.path, { force: true });
  }

  #add(step: Progress): boolean {
    try {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      appendFileSync(this.path, `\n${JSON.stringify(step)}`, { mode: 0o600 });
      return true;
    } catch {
      return false;
    }
  }
}

/** A line that was cut short is a step that was not taken. */
function stepIn(line: string): Progress {
  try {
    return JSON.parse(line);
  } catch {
    return {};
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw error;
  }
}
