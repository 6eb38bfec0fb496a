import type { Format } from "../document/schema.js";
import type { LimitName, Limits } from "../envelope/envelope.js";
import type { Grant } from "../envelope/grant.js";
import type { Place } from "../finding/place.js";
import type { Enforcement, Isolation, PlanField } from "../generated/types.js";
import type { BuildContext } from "../registry/build-context.js";
import type { NamedImage } from "../registry/image.js";
import type { Driver } from "./driver.js";
import type { Spec } from "./spec.js";

export interface Runtime {
  readonly isolation: Isolation;
  /** What `baseImage` names. Only a container image can be pinned by digest. */
  readonly imageKind: "container" | "provider" | "folder";
  /** The variables that hold this provider's own API key. */
  readonly credentials?: readonly string[];
  /** Whether it boots a devcontainer.json. */
  readonly needsDevcontainerFile?: boolean;
  /** Generated from the options.schema.json in its folder. Without it, it takes no `runtimeOptions`. */
  readonly options?: Format<unknown>;
  /** For each limit, what the runtime accepts. */
  readonly accepts?: Partial<Record<LimitName, AcceptedValues>>;
  /** The size that an image always boots with, where that is known. Undefined is the default image. */
  readonly fixedSize?: (image: NamedImage | undefined) => FixedSize | undefined;
  /** The name that it builds a Dockerfile under. Without it, it builds none. */
  readonly builtImage?: (context: BuildContext, compute: Spec["compute"]) => string;
  /** The kinds of grant that its plan answers for, beyond the common ones. Any other is unsupported. */
  readonly handles?: readonly Grant["kind"][];
  /** Why it handles neither request rules nor brokered secrets. */
  readonly lacksProxy?: string;
  /** Pure: the same on every machine. */
  readonly plan: (spec: Spec) => Plan;
  /** Loaded on demand, so that linting never pays for an SDK. */
  readonly driver: () => Promise<Driver>;
  /** Whether `run` and `open` may use it: its exec streams, and keeps a secret out of arguments. */
  readonly takesWork?: boolean;
  /** If not, what it lacks for that, where more is known than that it is untested. */
  readonly lacksForWork?: string;
  /** Whether its sandbox has only a loopback, so that sandpact carries its egress and its ports. */
  readonly isRelayed?: boolean;
  /** Whether it runs on somebody else's machines. Only then is there a default canary. */
  readonly isCloud?: boolean;
  /** Words of a task that point `pick` to it, beside its name. */
  readonly suits?: readonly string[];
  /** What its tests really ran against, for the docs. */
  readonly testedAgainst: string;
}

export interface AcceptedValues {
  readonly test: (value: number) => boolean;
  readonly description: string;
}

export interface FixedSize {
  readonly image: string;
  readonly size: { readonly cpu: number; readonly memoryMb: number };
}

export interface Plan<Options extends object = object> {
  readonly options: Options;
  readonly enforcement: EnforcementTable;
  /** Each size or lifetime that the provider gives in place of the one that was asked for. */
  readonly limits?: Limits;
  /** What the probed container is held to, where part of the spec is there only for its sidecars. */
  readonly probed?: Partial<Spec>;
  readonly price: Price;
}

/** A plan that has no row for one of these does not support it. */
type FurtherField = "requests" | "brokering" | "setup" | "tools";

/** Typed so that no plan can leave out a common field. Those after `root` are shown only when used. */
export type EnforcementTable = Readonly<
  Record<Exclude<PlanField, FurtherField>, FieldEnforcement> &
    Partial<Record<FurtherField, FieldEnforcement>>
>;

/** How far a runtime keeps one promise. */
export interface FieldEnforcement extends Pick<Enforcement, "status" | "reason"> {
  /** The first grant that makes it unsupported, to point a finding at. */
  readonly cause?: Grant;
  /** Where to point instead, when the cause is in a file that the template boots. */
  readonly at?: Place;
  /** For partial egress, what a boot may find open. The reason must name each. */
  readonly concedes?: readonly EgressShortfall[];
  /** For a partial limit: nothing holds the sandbox to the number, so it meets no policy's ceiling. */
  readonly isUnbounded?: boolean;
}

/** `unseen-ports`: the provider does not say that a name's other ports are closed. One that answers is still broken. */
export type EgressShortfall = "open-dns" | "80-beside-443" | "unseen-ports";

export interface Price {
  /** US dollars; null when unknown. */
  readonly hourly: number | null;
  readonly source: string;
}

export const enforced = (reason: string): FieldEnforcement => ({ status: "enforced", reason });
export const partial = (
  reason: string,
  concedes?: FieldEnforcement["concedes"],
): FieldEnforcement => ({
  status: "partial",
  reason,
  concedes,
});
export const unbounded = (reason: string): FieldEnforcement => ({
  ...partial(reason),
  isUnbounded: true,
});
export const unsupported = (reason: string, cause?: Grant): FieldEnforcement => ({
  status: "unsupported",
  reason,
  cause,
});

/** Rounded to a millionth, so that float noise neither shows nor tips a price over a policy's limit. */
export const dollars = (amount: number): number => Math.round(amount * 1e6) / 1e6;
