import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { listed } from "../../finding/words.js";
import type { SetupReport } from "../../generated/types.js";
import { isIn } from "../../lint/rules/index.js";
import { findingsOf } from "../../project/findings.js";
import { homeProject, locatorFor, selectTemplate } from "../../project/select.js";
import { CONFIG_FILES } from "../../registry/layout.js";
import type { Project } from "../../registry/project.js";
import { draftGate, isUngateable, needsGate } from "../gate.js";
import type { AgentOptions } from "./agent/choice.js";
import { agentContent } from "./agent/index.js";
import { configText, isTaken } from "./config-text.js";
import type { Content } from "./content.js";
import { type CopyOptions, copiedContent, learnedContent } from "./copy.js";
import { filesIn, inNewFolder, newFolderFor } from "./new-folder.js";
import { Schemas } from "./schemas.js";
import { Writer } from "./writer.js";

export interface NewOptions extends CopyOptions, Partial<Omit<AgentOptions, "machine">> {
  /** The ids of the runs to learn from. */
  readonly fromRuns?: readonly string[];
}

/** Writes a template folder. Whatever it grants gets a draft gate, and never an approval. */
export async function newTemplate(id: string, options: NewOptions): Promise<SetupReport> {
  requireOneSource(options);
  const found = homeProject(locatorFor(options));
  newFolderFor(found, id, "choose another");
  const content = await contentFor(found, id, options);
  const schemas = new Schemas(found);
  const writer = new Writer(found.tree);
  if (options.agent !== undefined) avoidOthersFolder(found, schemas, writer);
  const project = homeProject(locatorFor(options));
  const folder = newFolderFor(project, id, "choose another");

  return inNewFolder(project, folder, async () => {
    const text = `${schemas.pointer(folder, "template")}\n${content.yaml(folder)}`;
    writeFileSync(join(folder, "template.yaml"), text);
    writeFileSync(join(folder, "README.md"), content.readme);

    const written = selectTemplate(locatorFor(options), folder);
    const findings = await findingsOf(written);
    const isGated = needsGate(written) && !findings.some(isUngateable);
    const gate = isGated ? await draftGate(folder, options) : undefined;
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
        ...content.notes,
        ...(gate
          ? [
              `${id} fails validation until a reviewer ${gate.needsSignature ? "signs" : "fills in approvedBy in"} its gate.`,
            ]
          : []),
        ...(content.steps ?? []),
      ],
      findings: findings.filter((finding) => !gate || !isIn(finding, "gate")),
    };
  });
}

function requireOneSource(options: NewOptions): void {
  const { agent, from, fromRuns, runtime, subscription, modelUrl } = options;
  const refuse = (message: string) => new SandpactError("usage", message);
  const sources = Object.entries({ "--agent": agent, "--from": from, "--from-run": fromRuns })
    .filter(([, value]) => value !== undefined)
    .map(([flag]) => flag);
  if (sources.length > 1)
    throw refuse(`${listed(sources)} each say what to write; give one of them`);
  if (fromRuns && runtime !== undefined)
    throw refuse(
      "--from-run keeps the runtime of the runs; move the result with --from and --runtime",
    );
  if (agent === undefined && (subscription || modelUrl !== undefined))
    throw refuse(`${subscription ? "--subscription" : "--model-url"} needs --agent`);
}

function contentFor(project: Project, id: string, options: NewOptions): Promise<Content> {
  const { agent, fromRuns } = options;
  if (agent !== undefined) return agentContent(project, id, { ...options, agent });
  if (fromRuns) return learnedContent(project, id, fromRuns, options);
  return copiedContent(project, id, options);
}

/** `--agent` is often the first command in a repository, whose templates/ may be a web application's. */
function avoidOthersFolder(project: Project, schemas: Schemas, writer: Writer): void {
  const { tree, config, registries } = project;
  if (!config.file && registries.some((registry) => isTaken(tree, registry)))
    writer.create(join(config.root, CONFIG_FILES[0]), configText(project, schemas));
}
