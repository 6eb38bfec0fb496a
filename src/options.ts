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
  /** Rewrites template files with the fixes that keep or narrow every envelope, and reports the rest. */
  readonly fix?: boolean;
}

export interface PlanOptions extends Options {
  /** Tries the same envelope on another runtime. The template's gate does not approve real work there. */
  readonly runtime?: string;
  /**
   * Narrows the template: `{ "compute.cpu": 1 }`, or `["compute.cpu=1"]` as on the command line.
   * Only `compute.*` and `trustEnvelope.*` can be set, and only to within the template.
   */
  readonly set?: Readonly<Record<string, unknown>> | readonly string[];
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
