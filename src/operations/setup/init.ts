import { join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import type { SetupReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { homeProject, locatorFor } from "../../project/select.js";
import { runtimeNamed } from "../../project/with-runtime.js";
import { CONFIG_FILES } from "../../registry/layout.js";
import type { Machine } from "../../runtimes/driver.js";
import { isGitTop, upToGitTop } from "../../source/ancestors.js";
import { addCodeowners, requireOwner } from "./codeowners.js";
import { configText } from "./config-text.js";
import { exposedWorkflows } from "./existing-workflows.js";
import { addGitHook } from "./git-hook.js";
import { newTemplate } from "./new.js";
import { Schemas } from "./schemas.js";
import { addWorkflow } from "./workflow.js";
import { Writer } from "./writer.js";

export interface InitOptions extends Options {
  /** The first template's runtime. */
  readonly runtime?: string;
  readonly workflow?: boolean;
  readonly hook?: boolean;
  /** Who must review gates and config. */
  readonly codeowners?: string;
  readonly machine: Machine;
}

const FIRST_TEMPLATE = "default";

/** Adds what a repository lacks, and overwrites nothing of the user's. */
export async function init(options: InitOptions): Promise<SetupReport> {
  const { workflow, hook, codeowners } = options;
  const found = homeProject(locatorFor(options));
  const { tree, config } = found;
  const gitTop = [...upToGitTop(tree, config.root)].find((folder) => isGitTop(tree, folder));
  const top = gitTop ?? config.root;
  requireSound(options, gitTop);

  const writer = new Writer(tree);
  const schemas = new Schemas(found);
  schemas.provide(writer, { refresh: true });
  if (config.file) writer.keep(config.file.path);
  else writer.create(join(config.root, CONFIG_FILES[0]), configText(found, schemas));
  const project = homeProject(locatorFor(options));
  const first = project.folders.length > 0 ? undefined : await newTemplate(FIRST_TEMPLATE, options);
  writer.files.push(...(first?.files ?? []));
  writer.notes.push(...(first?.notes ?? []));

  if (workflow) addWorkflow(writer, project, top);
  (workflow ? writer.undone : writer.notes).push(...exposedWorkflows(writer, tree, top));
  if (hook) addGitHook(writer, project, top);
  if (codeowners !== undefined) addCodeowners(writer, project, top, codeowners);
  return {
    formatVersion: 1,
    template: first?.template ?? null,
    files: writer.files,
    undone: writer.undone,
    notes: writer.notes,
    findings: first?.findings ?? [],
  };
}

/** Asked first, so that a bad option leaves nothing half set up. */
function requireSound(options: InitOptions, gitTop?: string): void {
  const { config, runtime, workflow, hook, codeowners } = options;
  if (config !== undefined && (workflow || hook || codeowners !== undefined)) {
    const message = `--workflow, --hook and --codeowners protect the project's own ${CONFIG_FILES[0]}, so they take no --config`;
    throw new SandpactError("usage", message);
  }
  if (runtime !== undefined) runtimeNamed(runtime);
  if (codeowners !== undefined) requireOwner(codeowners);
  if (hook && !gitTop)
    throw new SandpactError("usage", "--hook needs a git repository; run `git init` first");
}
