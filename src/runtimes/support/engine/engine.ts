import type { FieldEnforcement } from "../../runtime.js";
import type { Spec } from "../../spec.js";
import type { Cli } from "./cli.js";

/** Where one engine's plan differs from the other's. */
export interface EnginePlanning {
  readonly flags: (spec: Spec) => string[];
  readonly timeout: FieldEnforcement;
  /** What the capabilities row says of nested user namespaces. */
  readonly userNamespaces: (spec: Spec) => string;
}

/** Where one engine's CLI differs from the other's. */
export interface Engine {
  readonly name: "docker" | "podman";
  readonly planning: EnginePlanning;
  readonly removeFlags: readonly string[];
  /** What holds a container to a lifetime from outside. They override the plan's. */
  readonly deadlineFlags: (seconds: number) => string[];
  /** For a volume that root owns: a tmpfs of that size, or else a folder on the engine's disk. */
  readonly volumeOptions: (tmpfsKib?: number) => string[];
  /** The Go template with which a listing prints one label. */
  readonly labelTemplate: (label: string) => string;
  /** Whether the containers run on another machine, where our paths would mean other files. */
  readonly isRemote: (cli: Cli) => Promise<boolean>;
  /** The flags that depend on this machine or on the image, and so cannot be planned. */
  readonly launchFlags: (launch: Launch) => Promise<string[]>;
  /** The limits that it accepts here and then ignores. */
  readonly ignoredLimits: (cli: Cli) => Promise<string[]>;
  readonly lifetimeSeconds: (container: Container) => number | undefined;
}

export interface Launch {
  readonly spec: Spec;
  readonly folder: string;
  /** The image's volumes that no mount of ours covers. */
  readonly imageVolumes: readonly string[];
  readonly cli: Cli;
}

/** The part of `container inspect` that is read. */
export interface Container {
  readonly Id: string;
  readonly Args?: readonly string[];
  readonly Image: string;
  readonly Mounts: readonly { readonly Type: string; readonly Destination: string }[];
  readonly State: {
    readonly Pid: number;
    readonly StartedAt: string;
    readonly Running: boolean;
    readonly OOMKilled?: boolean;
  };
  readonly Config: { readonly Timeout?: number };
  readonly HostConfig: { readonly NanoCpus?: number; readonly Memory?: number };
}
