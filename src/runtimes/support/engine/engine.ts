import type { BuildContext } from "../../../registry/build-context.js";
import type { Labels } from "../../labels.js";
import type { FieldEnforcement } from "../../runtime.js";
import type { Spec } from "../../spec.js";
import type { Cli } from "./cli.js";

export interface User {
  readonly uid: number;
  readonly gid: number;
}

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
  readonly howToInstall: string;
  /** What to do about a complaint of the CLI. The first that matches counts. */
  readonly cures: readonly (readonly [symptom: RegExp, cure: string])[];
  readonly describe: (cli: Cli) => Promise<Host>;
  /** Mounts an empty, read-only folder there. */
  readonly emptyFolderFlag: (target: string) => string;
  /** Whether it leaves /etc/hosts to us. */
  readonly needsHosts: boolean;
  /** The flags that depend on this machine or on the image, and so cannot be planned. */
  readonly launchFlags: (launch: Launch) => Promise<string[]>;
  /** What keeps this machine's secrets out of a build. It throws if no flag can. */
  readonly buildFlags: (host: Host, context: BuildContext) => string[];
  /** Whether its CLI does the build itself, and so must live to clean up after it. */
  readonly buildsInCli: (host: Host) => boolean;
  readonly lifetimeSeconds: (container: Container) => number | undefined;
}

export type Limit = "cpu" | "memory" | "swap" | "process";

/** What an engine says of the machine that its containers run on. */
export interface Host {
  /** Docker Desktop and Colima look local, so only a look at a mount tells whose files it has. */
  readonly isRemote: boolean;
  readonly isRootless: boolean;
  readonly hasSelinux: boolean;
  /** Docker's name for it, or its path on Podman's machine. */
  readonly seccompProfile?: string;
  readonly lacks: readonly string[];
  readonly unbound: { readonly limits: readonly Limit[]; readonly cure: string };
}

export const DELEGATE_CURE =
  "systemd does not delegate their controllers to your user; put `[Service]` and `Delegate=cpu cpuset io memory pids` in /etc/systemd/system/user@.service.d/delegate.conf, run `sudo systemctl daemon-reload`, and log in again";

export interface Launch {
  readonly spec: Spec;
  readonly labels: Labels;
  readonly image: string;
  readonly user: User;
  readonly folder: string;
  /** The image's volumes that no mount of ours covers. */
  readonly imageVolumes: readonly string[];
  readonly cli: Cli;
  readonly host: Host;
}

/** The part of `container inspect` that is read. */
export interface Container {
  readonly Id: string;
  readonly Args?: readonly string[];
  readonly Image: string;
  readonly Mounts: readonly {
    readonly Type: string;
    readonly Source: string;
    readonly Destination: string;
    readonly RW: boolean;
  }[];
  readonly State: {
    readonly Pid: number;
    readonly StartedAt: string;
    readonly Running: boolean;
    readonly OOMKilled?: boolean;
  };
  readonly Config: { readonly Timeout?: number };
  readonly HostConfig: { readonly NanoCpus?: number; readonly Memory?: number };
}
