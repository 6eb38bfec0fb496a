import type { Problem } from "../document/problem.js";
import type { Grant } from "../envelope/grant.js";
import type { Fault, FindingKind } from "../finding/finding.js";
import type { Place } from "../finding/place.js";
import type { NativeFile, NativeSandbox, Remark } from "../native/sandbox.js";
import type { Config } from "../registry/config.js";
import type { Project } from "../registry/project.js";
import type { Template } from "../registry/template.js";
import type { Planned } from "../runtimes/planned.js";
import type { UnusedWaiver } from "./waivers.js";

export type Category =
  | "schema" // the file does not have the template format
  | "form" // how templates and configs are written and laid out
  | "access" // what a template lets a sandbox reach
  | "gap" // what its runtime cannot enforce
  | "gate"
  | "policy"
  | "audit"; // files that have no template

/** A fault that is about grants names them, and they are its subject. */
export interface RuleFault extends Fault {
  readonly grants?: readonly Grant[];
  /** The config whose policy it breaks. If that is the root's own, the root may waive it. */
  readonly cause?: Config;
}

export interface Rule extends FindingKind {
  readonly category: Category;
  /** No severity or waiver lifts a locked rule. */
  readonly locked?: boolean;
  /** Rules whose error at the same place says all there is to say: one fault gives one finding. */
  readonly yieldsTo?: readonly string[];
  /** What `validate --fix` does about it. Only a rule that says so can offer a fix with a fault. */
  readonly fix?: string;

  /** For an own check: the config that holds it. */
  readonly definedIn?: Config;

  /** A rule looks at one or more of these. */
  template?(template: Template, context: TemplateContext): Iterable<RuleFault>;
  registry?(folder: string, context: Context): Iterable<RuleFault>;
  config?(context: ConfigContext): Iterable<RuleFault>;
  change?(change: Change): Iterable<RuleFault>;
  /** A rule of `audit` looks at one of these, and at none of the above. */
  native?(sandbox: NativeSandbox, context: Context): Iterable<RuleFault>;
  nativeFile?(file: NativeFile): Iterable<RuleFault>;
  /** A coding agent's settings go to these two, and not to the two before. */
  agent?(sandbox: NativeSandbox, context: Context): Iterable<RuleFault>;
  agentFile?(file: NativeFile, context: Context): Iterable<RuleFault>;
  /** All the agents that are set up for one project. */
  agents?(sandboxes: readonly NativeSandbox[]): Iterable<RuleFault>;
}

export const isAuditRule = ({ category }: Rule) => category === "audit";

export interface Context {
  readonly project: Project;
  /** In UTC, as YYYY-MM-DD. */
  readonly today: string;
}

export interface TemplateContext extends Context {
  readonly planned: Planned | undefined;
}

export interface ConfigContext extends Context {
  readonly lockedRules: ReadonlySet<string>;
  /** The root's severities and waivers that would lift what a shared config makes an error. */
  readonly overruled: readonly { readonly rule: string; readonly at: Place; readonly by: Config }[];
  /** The waivers that hid nothing, though this run looked at their files. */
  readonly unusedWaivers: readonly UnusedWaiver[];
}

/** One template, before and after a change. */
export interface Change {
  readonly before: Template;
  readonly after: Template;
}

/** The check of a rule that reports what the reader found. */
export function problemsOfKind(kind: Problem["kind"]): (template: Template) => Fault[] {
  return ({ problems }) => problems.filter((problem) => problem.kind === kind);
}

/** The check of a rule that reports what a native file's reader noticed. */
export function remarksOfKind(kind: Remark["kind"]): (sandbox: NativeSandbox) => Fault[] {
  return ({ remarks }) => remarks.filter((remark) => remark.kind === kind);
}
