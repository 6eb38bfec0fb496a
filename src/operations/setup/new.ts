import { cpSync, realpathSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { excess } from "../../envelope/envelope.js";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import type { RuntimeName, SetupReport } from "../../generated/types.js";
import { gateUnapproved } from "../../lint/rules/gate-unapproved.js";
import { policyGrant } from "../../lint/rules/policy-grant.js";
import { policyRuntime } from "../../lint/rules/policy-runtime.js";
import type { Options } from "../../options.js";
import { findingsOf, refusal } from "../../project/findings.js";
import { homeProject, locatorFor, selectTemplate } from "../../project/select.js";
import { runtimeNamed, withRuntime } from "../../project/with-runtime.js";
import { devcontainerPath } from "../../registry/devcontainer-file.js";
import { TEMPLATE_FILES } from "../../registry/layout.js";
import type { Project } from "../../registry/project.js";
import { lineage, type Template } from "../../registry/template.js";
import { RUNTIMES } from "../../runtimes/index.js";
import { fixedSizeOf, runtimeOf } from "../../runtimes/planned.js";
import { isWithin, labelOf } from "../../source/tree.js";
import { draftGate, isUngateable } from "../gate.js";
import { filesIn, inNewFolder, newFolderFor } from "./new-folder.js";
import { Schemas } from "./schemas.js";
import { fieldsOfCopy, templateYaml, withGapsOf, withinLimits } from "./template-copy.js";
import { Writer } from "./writer.js";

export interface NewOptions extends Options {
  readonly runtime?: string;
  /** The template to copy, in place of the runtime's closed one. */
  readonly from?: string;
}

/** Writes a template folder. Whatever it grants gets a draft gate, and never an approval. */
export async function newTemplate(id: string, options: NewOptions): Promise<SetupReport> {
  const project = homeProject(locatorFor(options));
  const folder = newFolderFor(project, id, "choose another");
  const source = await sourceOf(project, options);
  const schemas = new Schemas(project);

  return inNewFolder(project, folder, async () => {
    const fields = fieldsFor(project, source, folder);
    const { compute } = options.from ? fields : withinLimits(fields, project.config.ceiling.limits);
    const yaml = templateYaml({ ...fields, compute: { ...compute, ...fixedSizeOf(source)?.size } });
    const text = `${schemas.pointer(folder, "template")}\n${yaml}`;
    writeFileSync(join(folder, "template.yaml"), text);
    writeFileSync(join(folder, "README.md"), readmeText(id, source));

    const written = selectTemplate(locatorFor(options), folder);
    const findings = await findingsOf(written);
    const needsGate = written.template.granted.length > 0 && !findings.some(isUngateable);
    const gate = needsGate ? await draftGate(folder, options) : undefined;
    const writer = new Writer(project.tree);
    schemas.provide(writer);
    return {
      formatVersion: 1,
      template: id,
      files: [
        ...filesIn(project, folder).map((file) => ({ file, change: "created" as const })),
        ...writer.files.filter(({ change }) => change !== "kept"),
      ],
      undone: [],
      notes: [
        ...(source.isMoved
          ? [`What ${source.folder.id} chose for its own runtime is left out.`]
          : []),
        ...(gate
          ? [`${id} fails validation until a reviewer fills in approvedBy in its gate.`]
          : []),
      ],
      findings: findings.filter(({ rule }) => !gate || rule !== gateUnapproved.id),
    };
  });
}

async function sourceOf(project: Project, options: NewOptions): Promise<Template> {
  const runtime = options.runtime === undefined ? undefined : runtimeNamed(options.runtime);
  if (options.from === undefined)
    return runtime ? starterFor(project, runtime) : allowedStarter(project);
  const selected = selectTemplate(locatorFor(options), options.from);
  const { template } = selected;
  if (!template.fields.isGiven() || template.problems.length > 0)
    throw refusal(template.folder.id, await findingsOf(selected));
  return runtime ? withRuntime(template, runtime).template : template;
}

function fieldsFor(project: Project, source: Template, folder: string) {
  const copy = fieldsOfCopy(source, basename(folder));
  // All that is tied to a runtime comes from a template that was written for it.
  const native = source.isMoved && copy.runtime ? starterFor(project, copy.runtime) : source;
  const stated = native.fields.get("devcontainerJson").unmaskedValue;
  const isPath = typeof stated === "string";
  const hasFile = isPath || runtimeOf(native)?.needsDevcontainerFile;
  const path = hasFile ? bringDevcontainer(native, folder) : undefined;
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

function belongsToTemplate(name: string): boolean {
  return TEMPLATE_FILES.includes(name) || /^readme\.md$|trust.?gate/i.test(name);
}

/** It needs no account, so a new user can boot what they have just written. */
const USUAL_RUNTIME = "bubblewrap";

/** The built-in template that grants least on a runtime. */
function starterFor({ builtIns }: Project, runtime: RuntimeName): Template {
  const starter = builtIns.folders
    .filter(({ id }) => id.endsWith("-default"))
    .map((folder) => builtIns.load(folder))
    .find(({ fields }) => fields.get("runtime").value === runtime);
  if (!starter) throw new SandpactError("usage", `the built-in template for ${runtime} is missing`);
  return starter;
}

/** The usual starter, or else the first one whose runtime, gaps and fixed size the policy allows. */
async function allowedStarter(project: Project): Promise<Template> {
  for (const runtime of [USUAL_RUNTIME, ...Object.keys(RUNTIMES)] as RuntimeName[]) {
    const template = starterFor(project, runtime);
    const { limits } = project.config.ceiling;
    const size = { ...limits, ...fixedSizeOf(template)?.size };
    if (excess({ grants: [], limits: size }, { grants: [], limits }).length > 0) continue;
    const findings = await findingsOf({ project: project.builtIns, template });
    if (!findings.some(({ rule }) => rule === policyRuntime.id || rule === policyGrant.id))
      return template;
  }
  return starterFor(project, USUAL_RUNTIME);
}
