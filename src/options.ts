export interface Options {
  /** The folder that paths are read from and shown from. The default is the process's own. */
  readonly cwd?: string;
  /** A file to use in place of the root's sandpact.yaml. */
  readonly config?: string;
}

export interface CheckOptions extends Options {
  /** false also reports what waivers would hide. */
  readonly waivers?: boolean;
}

export interface ValidateOptions extends CheckOptions {
  /** Judges the files in the git index, which the next commit will hold, and not the working tree. */
  readonly staged?: boolean;
  /** Checks only the templates that differ from HEAD, with all that they affect. */
  readonly changed?: boolean;
  /** Rewrites template files with the fixes that keep or narrow every envelope, and reports the rest. */
  readonly fix?: boolean;
}

export interface DiffOptions extends Options {
  /** Compares only the templates that differ from the base, with all that they affect. */
  readonly changed?: boolean;
}

export interface PlanOptions extends Options {
  /** Plans the same template for another runtime. The template's gate does not approve real work there. */
  readonly runtime?: string;
  /**
   * Narrows the template: `{ "compute.cpu": 1 }`, or `["compute.cpu=1"]` as on the command line.
   * Only `compute.*` and `trustEnvelope.*` can be set, and only to within the template.
   */
  readonly set?: Readonly<Record<string, unknown>> | readonly string[];
}

export interface BuildOptions extends PlanOptions {
  /** Builds the image though it exists, and takes no step from a cache. */
  readonly rebuild?: boolean;
  /** Hears each line of progress, which is safe to print. */
  readonly onProgress?: (line: string) => unknown;
  /** Holds the provider's key and address. The default is the process's own. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** For the boot: more roots to trust. */
  readonly caFile?: string;
  /** For the boot: a URL outside, which the sandbox must not reach. */
  readonly canary?: string;
  readonly signal?: AbortSignal;
}

export interface RecallOptions extends Options {
  /** The most passages to give. The default is 5. */
  readonly limit?: number;
}

export interface UpdateOptions extends Options {
  /** Writes nothing, and reports how the copy differs from its locked commit and from the ref. */
  readonly check?: boolean;
  /** Stops the fetch, which leaves the copy as it was. */
  readonly signal?: AbortSignal;
}

export interface StatusOptions extends Options {
  /** A folder that `boot --evidence` wrote, to read beside the run log. */
  readonly evidence?: string;
  /** With it, `passed` says whether each template was proven within this many days. */
  readonly maxAgeDays?: number;
  /** Says where the run log is. The default is the process's own. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}
