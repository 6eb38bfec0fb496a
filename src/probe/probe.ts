import type { Check, PlanField } from "../generated/types.js";
import type { Inspection, Sandbox } from "../runtimes/driver.js";
import type { Promised } from "../runtimes/planned.js";
import type { Facts } from "./guest.js";

/** One promise of a template, and how to test it. */
export interface Probe {
  readonly check: string;
  readonly declared: string;
  readonly optional?: true;
  /** Pieces of POSIX sh. A piece that several probes ask for runs once, where it is first asked. */
  readonly scripts: (setting: Setting) => readonly string[];
  /** Pure. */
  readonly judge: (evidence: Evidence) => Judgement;
}

/** What is known before the script runs. */
export interface Setting extends Pick<Sandbox, "sizedBy" | "ownMounts" | "hasWritableImage"> {
  readonly promises: readonly Promised[];
  /** A variable of sandpact's own environment, which no sandbox may see. */
  readonly marker: { readonly name: string; readonly value: string };
}

export interface Evidence extends Setting {
  readonly facts: Facts;
  readonly inspection: Inspection;
}

export type Judgement = Pick<Check, "verdict" | "observed">;

export const held = (observed: string): Judgement => ({ verdict: "held", observed });
export const broken = (observed: string): Judgement => ({ verdict: "broken", observed });
export const unproven = (observed: string): Judgement => ({ verdict: "unproven", observed });
export const conceded = (observed: string): Judgement => ({ verdict: "conceded", observed });

const OF_CLOSURE =
  /^(?:secrets|brokering|requests|mounts|engine-sockets|setup:(?:only|closed)|egress:(?:name|address|port|dns|ipv6|closed))$/;

/**
 * Whether a check is that something stays shut. Behind a local proxy, that of open egress is that
 * this machine stays out of reach.
 */
export const isOfClosure = (check: string, hasProxy: boolean): boolean =>
  OF_CLOSURE.test(check) || (hasProxy && check === "egress:open");

export function isPartial({ promises }: Setting, field: PlanField): boolean {
  return promises.some((promise) => promise.field === field && promise.status === "partial");
}

/** Accepting a gap excuses nothing on a runtime that claims to keep the promise. */
export function isAcceptedGap({ promises }: Pick<Setting, "promises">, field: PlanField): boolean {
  return promises.some(
    (promise) => promise.field === field && promise.status === "unsupported" && promise.accepted,
  );
}

/** Whether the plan said that a privilege is not taken away, but only confined by a VM or not at all. */
export function isPrivilegeConceded(setting: Setting, field: "root" | "capabilities"): boolean {
  return isAcceptedGap(setting, field) || (setting.sizedBy === "vm" && isPartial(setting, field));
}
