import type { FieldEnforcement } from "../../runtime.js";
import type { Spec } from "../../spec.js";

/** Where one engine's plan differs from the other's. */
export interface EnginePlanning {
  readonly flags: (spec: Spec) => string[];
  readonly tmpfsOptions: readonly string[];
  readonly timeout: FieldEnforcement;
}

/** Runs the engine's CLI and gives its output. A failure is thrown. */
export type Ask = (args: readonly string[]) => Promise<string>;

/** Where one engine's CLI differs from the other's. */
export interface Engine {
  readonly name: "docker" | "podman";
  readonly planning: EnginePlanning;
  readonly removeFlags: readonly string[];
  /** The Go template with which `ps` prints one label. */
  readonly labelTemplate: (label: string) => string;
  /** Whether the containers run on another machine, where our paths would mean other files. */
  readonly isRemote: (ask: Ask) => Promise<boolean>;
  /** The flags that depend on this machine or on the image, and so cannot be planned. */
  readonly launchFlags: (launch: Launch) => Promise<string[]>;
  /** The limits that it accepts here and then ignores. */
  readonly ignoredLimits: (ask: Ask) => Promise<string[]>;
  readonly lifetimeSeconds: (container: Container) => number | undefined;
}

export interface Launch {
  readonly spec: Spec;
  readonly folder: string;
  /** The image's volumes that no mount of ours covers. */
  readonly volumes: readonly string[];
  readonly ask: Ask;
}

/** The part of `container inspect` that is read. */
export interface Container {
  readonly Args?: readonly string[];
  readonly Image: string;
  readonly Mounts: readonly { readonly Type: string; readonly Destination: string }[];
  readonly State: { readonly Pid: number; readonly StartedAt: string };
  readonly Config: { readonly Timeout?: number };
  readonly HostConfig: { readonly NanoCpus?: number; readonly Memory?: number };
}
