import type {
  BuildReport,
  PlanReport,
  RecallReport,
  StatusReport,
  UpdateReport,
  ValidateReport,
} from "./generated/types.js";
import { load } from "./operations/show.js";
import { validate as validatePaths } from "./operations/validate.js";
import type {
  BuildOptions,
  Options,
  PlanOptions,
  RecallOptions,
  StatusOptions,
  UpdateOptions,
  ValidateOptions,
} from "./options.js";
import type { NamedTemplate as ResolvedTemplate } from "./resolved-template.js";
import type { OpenOptions, RunOptions, RunResult, SandboxHandle } from "./work.js";

export { SandpactError } from "./finding/error.js";
export type { Finding } from "./generated/types.js";
export type {
  ExecOptions,
  ExecOutcome,
  PublishedPort,
  RefusedHost,
  RunEvent,
  Terminal,
  Usage,
} from "./work.js";
export type {
  BuildOptions,
  BuildReport,
  OpenOptions,
  Options,
  PlanOptions,
  PlanReport,
  RecallOptions,
  RecallReport,
  ResolvedTemplate,
  RunOptions,
  RunResult,
  SandboxHandle,
  StatusOptions,
  StatusReport,
  UpdateOptions,
  UpdateReport,
  ValidateOptions,
  ValidateReport,
};

export interface LoadedTemplate {
  /** The template's file, from the working directory. */
  readonly file: string;
  readonly template: ResolvedTemplate;
  readonly grants: readonly string[];
}

/** Checks roots, registries, templates or files in them. Findings are the result, and never thrown. */
export function validate(
  paths: string | readonly string[] = [],
  options: ValidateOptions = {},
): Promise<ValidateReport> {
  return validatePaths([paths].flat(), options);
}

/** Reads a template by its path or id, with all that it inherits. It is refused if it has any error. */
export function loadTemplate(reference: string, options: Options = {}): Promise<LoadedTemplate> {
  return load(reference, options);
}

/**
 * The provider's create options for a template, which is always read afresh from its file. Create
 * nothing unless `approved` is true.
 */
export async function plan(
  template: string | Pick<LoadedTemplate, "file">,
  options: PlanOptions = {},
): Promise<PlanReport> {
  const operation = await import("./operations/plan.js");
  return operation.plan(referenceTo(template), options);
}

/** Ranks passages from templates, their READMEs, gates and the rules, with secrets masked. */
export async function recall(query: string, options: RecallOptions = {}): Promise<RecallReport> {
  return (await import("./operations/recall/index.js")).recall(query, options);
}

/** Copies what the config extends into sandpact.shared/. With `check`, `problems` is the result. */
export async function update(options: UpdateOptions = {}): Promise<UpdateReport> {
  return (await import("./operations/update/index.js")).update(options);
}

/** Builds a template's Dockerfile unless that is done, and boots the image. A failed build throws. */
export async function build(
  template: string | Pick<LoadedTemplate, "file">,
  options: BuildOptions = {},
): Promise<BuildReport> {
  const operation = await import("./operations/build.js");
  return operation.build(referenceTo(template), onThisMachine(options));
}

/** The root's active templates: what each may do, who approved that, and whether it is proven. */
export async function status(options: StatusOptions = {}): Promise<StatusReport> {
  return (await import("./operations/status/index.js")).status(options);
}

/** Validates, creates and probes a sandbox, which lives until it is closed or its time is up. */
export async function open(
  template: string | Pick<LoadedTemplate, "file">,
  options: OpenOptions = {},
): Promise<SandboxHandle> {
  const { openHandle } = await import("./operations/open.js");
  return openHandle(referenceTo(template), onThisMachine(options));
}

/** Runs a command, or the template's agent, on a copy of the repository, and saves its changes as a patch. */
export async function run(
  template: string | Pick<LoadedTemplate, "file">,
  argv: readonly string[],
  options: RunOptions = {},
): Promise<RunResult> {
  const operation = await import("./operations/run/index.js");
  return operation.run(referenceTo(template), argv, onThisMachine(options));
}

function referenceTo(template: string | Pick<LoadedTemplate, "file">): string {
  return typeof template === "string" ? template : template.file;
}

function onThisMachine<T extends OpenOptions>(options: T) {
  const { env = process.env, signal = new AbortController().signal } = options;
  return { ...options, machine: { env }, signal };
}
