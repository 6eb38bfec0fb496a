import { cpSync, realpathSync } from "node:fs";
import { basename } from "node:path";
import { Invalid } from "../../envelope/invalid.js";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import type { Options } from "../../options.js";
import { findingsOf, refusal } from "../../project/findings.js";
import { locatorFor, selectTemplate } from "../../project/select.js";
import { runtimeNamed, withRuntime } from "../../project/with-runtime.js";
import { devcontainerPath } from "../../registry/devcontainer-file.js";
import { contextOf } from "../../registry/image.js";
import { TEMPLATE_FILES } from "../../registry/layout.js";
import type { Project } from "../../registry/project.js";
import { lowestLimits } from "../../registry/shared/bind.js";
import { lineage, type Template } from "../../registry/template.js";
import type { Machine } from "../../runtimes/driver.js";
import { fixedSizeOf, runtimeOf } from "../../runtimes/planned.js";
import { isWithin, labelOf } from "../../source/tree.js";
import type { Content } from "./content.js";
import { type Source, starterFor, workingStarter } from "./starter.js";
import { fieldsOfCopy, templateYaml, withGapsOf, withinLimits } from "./template-copy.js";
import { writeContext } from "./write-context.js";

export interface CopyOptions extends Options {
  readonly runtime?: string;
  /** The template to copy, in place of the runtime's closed one. */
  readonly from?: string;
  readonly machine: Machine;
}

export async function copiedContent(
  project: Project,
  id: string,
  options: CopyOptions,
): Promise<Content> {
  const { template: source, note } = await sourceOf(project, options);
  return {
    yaml(folder) {
      const fields = fieldsFor(project, source, folder);
      const { compute } = options.from
        ? fields
        : withinLimits(fields, lowestLimits(project.config));
      return templateYaml({ ...fields, compute: { ...compute, ...fixedSizeOf(source)?.size } });
    },
    readme: readmeText(id, source),
    notes: [
      ...(note ? [note] : []),
      ...(source.isMoved
        ? [`What ${source.folder.id} chose for its own runtime is left out.`]
        : []),
    ],
  };
}

/** The template that some runs ran under, less all that they did not use. */
export async function learnedContent(
  project: Project,
  id: string,
  runs: readonly string[],
  options: Options,
): Promise<Content> {
  const { learnFrom } = await import("../learn/index.js");
  const { source, fields, comments, notes } = await learnFrom(runs, options);
  return {
    yaml: (folder) => templateYaml({ ...fieldsFor(project, source, folder), ...fields }, comments),
    readme: readmeText(id, source),
    notes,
  };
}

async function sourceOf(project: Project, options: CopyOptions): Promise<Source> {
  const runtime = options.runtime === undefined ? undefined : runtimeNamed(options.runtime);
  if (options.from === undefined)
    return runtime
      ? { template: starterFor(project, runtime) }
      : workingStarter(project, options.machine);
  const selected = selectTemplate(locatorFor(options), options.from);
  const { template } = selected;
  if (!template.fields.isGiven() || template.problems.length > 0)
    throw refusal(template.folder.id, await findingsOf(selected));
  return { template: runtime ? withRuntime(template, runtime).template : template };
}

function fieldsFor(project: Project, source: Template, folder: string) {
  const copy = fieldsOfCopy(source, basename(folder));
  // All that is tied to a runtime comes from a template that was written for it.
  const native = source.isMoved && copy.runtime ? starterFor(project, copy.runtime) : source;
  const stated = native.fields.get("devcontainerJson").unmaskedValue;
  const isPath = typeof stated === "string";
  const hasFile = isPath || runtimeOf(native)?.needsDevcontainerFile;
  const path = hasFile ? bringDevcontainer(native, folder) : undefined;
  bringContext(source, folder);
  const fields = { ...copy, devcontainerJson: isPath ? path : stated };
  return source.isMoved ? withGapsOf(native, fields) : fields;
}

function readmeText(id: string, { fields }: Template): string {
  const description = printable(fields.get("description").value ?? "");
  return `# ${id}\n\n${description}\n\n<!-- Say when to use this template, and when not to. -->\n`;
}

/** Lets a new template boot the same dev container as `source`, and gives its `devcontainerJson`. */
function bringDevcontainer(source: Template, folder: string) {
  const path = devcontainerPath(source);
  const home = path && [...lineage(source)].find((each) => isWithin(path, each.folder.path));
  // A file that belongs to no template is shared, as it was.
  if (!home) return path && labelOf({ cwd: folder }, path);
  // The file may name any of its neighbours: a Dockerfile, a compose file, a feature.
  const from = realpathSync(home.folder.path);
  cpSync(from, folder, {
    recursive: true,
    verbatimSymlinks: true,
    filter: (each) => each === from || !belongsToTemplate(basename(each)),
  });
  return labelOf({ cwd: home.folder.path }, path);
}

/** The copy stands alone, so it needs the files that its source builds from, or inherits. */
function bringContext(source: Template, folder: string): void {
  const context = contextOf(source);
  if (context instanceof Invalid)
    throw new SandpactError("usage", `${source.folder.id} cannot be copied: ${context.reason}`);
  writeContext(folder, context?.files ?? []);
}

function belongsToTemplate(name: string): boolean {
  return TEMPLATE_FILES.includes(name) || /^readme\.md$|trust.?gate/i.test(name);
}
