import type { ResolvedTemplate } from "../resolved-template.js";
import type { RunEvent, Usage } from "../work.js";
import type { Workspace } from "../workspace/send.js";
import type { Fields } from "./json.js";
import type { Preset } from "./preset.js";

/** All that sandpact knows of one coding agent. What it reads comes from the sandbox, and may be anything. */
export interface Agent {
  readonly preset: Preset;
  /** Its own folder is where this variable says, or else has this name in HOME. */
  readonly home: { readonly variable: string; readonly name: string };
  /** Shell patterns for its conversations in that folder. Nothing else there is kept. */
  readonly transcripts: readonly string[];
  /** Reads the prompt from stdin, and prints a line of JSON for each step. */
  headless(turn: Turn): Launch;
  interactive(turn: Turn, prompt: string | undefined): Launch;
  /** For the lines of one headless turn. It gives undefined for one that it does not understand. */
  listener(turn: Turn): (line: Fields) => Heard | undefined;
  readTranscript(lines: readonly Fields[]): Transcript;
}

export interface Turn {
  readonly template: ResolvedTemplate;
  readonly workspace: Pick<Workspace, "guestPath" | "guestTop">;
  /** The user's own, for the agent. */
  readonly args: readonly string[];
  /** The conversation to resume. */
  readonly session?: string;
}

export interface Launch {
  readonly argv: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** A file with the answers to its first questions, for where its variable says or else for HOME. */
  readonly answers?: { readonly name: string; readonly text: string };
}

export interface Heard {
  readonly events?: readonly RunEvent[];
  readonly session?: string;
  /** It is the turn's result. */
  readonly isFinal?: boolean;
  /** Why the turn has failed, whatever follows. */
  readonly failure?: string;
  /** It would only go on trying, so it is to be stopped. */
  readonly isHopeless?: boolean;
  /** Of the whole turn, in case no transcript tells it. */
  readonly usage?: Usage;
}

export interface Transcript {
  /** None for a subagent's, or one with nothing to resume. */
  readonly session?: string;
  readonly steps: readonly Step[];
}

/** A step that repeats an id takes the place of the one before. */
export interface Step {
  readonly id: string;
  /** In ISO 8601. */
  readonly time: string;
  readonly events?: readonly RunEvent[];
  readonly usage?: Usage;
}
