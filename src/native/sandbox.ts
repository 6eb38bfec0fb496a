import type { Node } from "../document/node.js";
import type { Limits, Protection } from "../envelope/envelope.js";
import type { Fault } from "../finding/finding.js";
import type { Place, SourceFile } from "../finding/place.js";
import type { RuntimeName } from "../generated/types.js";
import type { Granted } from "../registry/listed-grants.js";
import type { Tree } from "../source/tree.js";

/** Reads one kind of file that people already have. It runs nothing, and reads no secret's value. */
export interface NativeFormat {
  readonly name: string;
  /** Whether a file is worth opening, by its name alone. */
  mayRead(fileName: string): boolean;
  /** Undefined if the file turns out not to be of this format. It never throws for bad input. */
  read(path: string, context: ReadContext): NativeFile | undefined;
}

export interface ReadContext {
  readonly tree: Tree;
  /** What `.` means in a grant: the top of the file's repository or project. */
  readonly root: string;
  /** The folder that a dev container is opened on, where the caller chooses it. */
  readonly workspace?: string;
}

export interface NativeFile {
  readonly file: SourceFile;
  readonly sandboxes: readonly NativeSandbox[];
  /** Why it, or a file that it needs, cannot be parsed. */
  readonly problems: readonly Fault[];
  /** Why other files, which may bear on its sandboxes, cannot be parsed. `diff` fails an edit to one. */
  readonly nearbyProblems?: readonly Fault[];
  /** The other files that were read as parts of it, and so are no sandboxes of their own. */
  readonly parts: readonly string[];
  /** A plain `docker compose up` in its folder starts it, whatever else names it. */
  readonly startsAlone?: boolean;
  /** Only some of its sandboxes are here, since a file that names it stands for the others. */
  readonly isPartial?: boolean;
  /** The other files that feed its sandboxes. `diff` lists each change to these and to its parts. */
  readonly inputs?: readonly Input[];
  /** It holds a coding agent's settings, which have rules of their own. */
  readonly isAgentSettings?: boolean;
}

export interface Input {
  readonly path: string;
  /** It holds variables, of which only the names may be shown. */
  readonly isEnvFile?: boolean;
}

export interface NativeSandbox {
  /** Where it is defined. */
  readonly at: Place;
  /** Its service or pod, where a file holds several. */
  readonly name?: string;
  /** The files that have it under the same name before this one changes it, the nearest first. */
  readonly origins?: readonly string[];
  /** The compose services that are merged into it, each by its file and its name. */
  readonly definitions?: readonly string[];
  /** Those that it extends, and so copies. */
  readonly bases?: readonly string[];
  /** It starts beside a dev container. Its grants are its own. */
  readonly isSidecar?: boolean;
  /** The runtime that a template made from it would name. An agent's settings have none. */
  readonly runtime?: RuntimeName;
  readonly agent?: AgentSettings;
  readonly image?: string;
  readonly build?: NativeBuild;
  /** It mounts the files of another image. */
  readonly mountsImage?: boolean;
  /** Its compose service, pod spec or TOML table once merged, of which `import` names what it drops. */
  readonly node?: Node;
  /** Only limits that the real tool applies. */
  readonly limits: Limits;
  readonly protections?: readonly Protection[];
  /** All that it may do, what the tool grants by default included. */
  readonly granted: readonly NativeGrant[];
  readonly remarks: readonly Remark[];
  /** The settings that limit who may connect to its open ports. No grant states these. */
  readonly sourceLimits?: readonly { readonly name: string; readonly at: Place }[];
  /** The volumes that it mounts by a fixed name, which outlive it. */
  readonly namedVolumes?: readonly { readonly name: string; readonly at: Place }[];
}

/** A build from a Dockerfile that is a file of its own. Both paths are absolute. */
export interface NativeBuild {
  readonly context: string;
  readonly dockerfile: string;
  /** The keys that make it build something else than the Dockerfile alone does. */
  readonly options: readonly string[];
}

export interface AgentSettings {
  /** As its makers write it, such as "Claude Code". */
  readonly tool: string;
  /** The folder that the agent is started in for these settings to hold. */
  readonly project: string;
  /** If not, all that it has is the tool's default, and no rule warns of it. */
  readonly mentionsSandbox: boolean;
  /** What the agent gets only if a person agrees each time. None of it is in `granted`. */
  readonly asks: readonly NativeGrant[];
  /** What it is refused, within a wider grant too. `mount:rw:` is a path that it cannot write. */
  readonly denies?: readonly NativeGrant[];
}

export interface NativeGrant extends Granted {
  /** Reads on from the grant, as in "through the docker-in-docker feature". */
  readonly cause: string;
  /** The tool grants it without being asked. */
  readonly byDefault?: boolean;
  /** An agent asks once before it first takes this, and may not ask when no person is there. */
  readonly asksOnce?: boolean;
  /** For a mount, where it shows inside. */
  readonly guestPath?: string;
}

/** What a reader notices that is no grant. A rule turns each kind into a finding. */
export interface Remark extends Fault {
  readonly kind:
    | "false-limit" // it looks like a limit, and the tool ignores it
    | "way-out" // an agent's sandbox leaves a way to run code outside it
    | "conflict" // two settings disagree, and one silently wins
    | "image-grants" // an official image is known to add grants through its labels
    | "self-writable" // the sandbox can rewrite its own config or the git hooks
    | "shared-volume" // logins are kept in a volume that any container can name
    | "editor-forwarding"; // an editor forwards credentials whatever the file says
  /** The sandbox falls back to none, which a policy takes for `host:unsandboxed`. */
  readonly isFallback?: boolean;
}
