import { lstatSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { Draft } from "../../document/draft.js";
import { withEdits } from "../../document/edit.js";
import { childOf } from "../../document/node.js";
import { syntaxOf, whyUnreadable } from "../../document/read.js";
import { SandpactError } from "../../finding/error.js";
import { toFinding } from "../../finding/finding.js";
import { count } from "../../finding/words.js";
import type { Edit, SetupReport } from "../../generated/types.js";
import { replaceFile } from "../../host/write.js";
import { devcontainerMissing } from "../../lint/rules/devcontainer-missing.js";
import { extendsInvalid } from "../../lint/rules/extends-invalid.js";
import type { Options } from "../../options.js";
import { findingsOf, refusal } from "../../project/findings.js";
import {
  isForeignBuiltIn,
  isInCopy,
  locatorFor,
  type Selected,
  selectTemplate,
} from "../../project/select.js";
import { pathFrom } from "../../registry/config.js";
import { ARCHIVE, type TemplateFolder } from "../../registry/layout.js";
import type { Template } from "../../registry/template.js";
import { isWithin, labelOf } from "../../source/tree.js";
import { filesIn } from "./new-folder.js";

/** Moves a template into its registry's archive, with its gates. If that fails, nothing changes. */
export async function archive(reference: string, options: Options): Promise<SetupReport> {
  const selected = selectTemplate(locatorFor(options), reference);
  const { project, template } = selected;
  const { folder } = template;
  const target = join(folder.registry, ARCHIVE, folder.id);
  const obstacle = obstacleTo(selected, target);
  const cannot = (why: string) =>
    new SandpactError("usage", `${folder.id} cannot be archived: ${why}`);
  if (obstacle) throw cannot(obstacle);
  if (!template.fields.isGiven()) throw refusal(folder.id, await findingsOf(selected));
  refuseIfNeeded(selected);

  try {
    move(template.file.path, target);
  } catch (error) {
    throw cannot(whyUnreadable(error));
  }
  return {
    formatVersion: 1,
    template: folder.id,
    files: filesIn(project, target).map((file) => ({ file, change: "moved" })),
    undone: [],
    notes: staleWaivers(selected),
    findings: await findingsOf(selectTemplate(locatorFor(options), target)),
  };
}

function obstacleTo(selected: Selected, target: string): string | undefined {
  const { tree } = selected.project;
  const { folder, file } = selected.template;
  if (isForeignBuiltIn(selected)) return "it is built in";
  if (isInCopy(selected))
    return "it is shared; archive it at its source, then run `sandpact update`";
  if (folder.archived) return "it is archived already";
  if (tree.kind(target)) return `${labelOf(tree, target)} already exists`;
  const link = [folder.path, file.path].find((path) => lstatSync(path).isSymbolicLink());
  return link && `${labelOf(tree, link)} is a link, which may lead elsewhere once it is moved`;
}

function refuseIfNeeded({ project, template: { folder } }: Selected): void {
  const findings = project.folders
    .filter(({ archived, path }) => !archived && path !== folder.path)
    .flatMap((other) => {
      const need = needOf(project.load(other), folder);
      if (!need) return [];
      const message = `${folder.id} cannot be archived while ${other.id} ${need.verb}`;
      const help = `Archive this template first, or give it ${need.cure}.`;
      return toFinding({ at: need.at, message, help }, need.rule);
    });
  if (findings.length > 0) throw refusal(folder.id, findings);
}

/** What would break in a template if the folder moved. */
function needOf({ fields }: Template, { id, path }: TemplateFolder) {
  const parent = fields.get("extends");
  if (parent.value === id)
    return {
      at: parent.place,
      rule: extendsInvalid,
      verb: "extends it",
      cure: "another parent",
    };
  const { value, place: at } = fields.get("devcontainerJson");
  const from = dirname(at.file.path);
  if (typeof value !== "string" || from === path || !isWithin(pathFrom(from, value), path))
    return undefined;
  return { at, rule: devcontainerMissing, verb: "boots its dev container", cure: "its own" };
}

function move(templateFile: string, target: string): void {
  const source = dirname(templateFile);
  const bytes = retired(templateFile, readFileSync(templateFile), target);
  mkdirSync(dirname(target), { recursive: true });
  renameSync(source, target);
  try {
    replaceFile(join(target, basename(templateFile)), bytes);
  } catch (error) {
    renameSync(target, source);
    throw error;
  }
}

/** They are left to the user, since a change to the config needs its owner's review. */
function staleWaivers({ project: { config }, template: { folder } }: Selected): string[] {
  const stale = (config.settings.get("waivers").value ?? []).filter(({ file }) =>
    isWithin(pathFrom(config.root, file), folder.path),
  );
  return stale.length > 0
    ? [`${config.file?.label} has ${count(stale.length, "waiver")} with the old path.`]
    : [];
}

const PATH_FIELDS = ["$schema", "devcontainerJson"];
const SCHEMA_POINTER = /^# yaml-language-server: \$schema=(?=\.\.\/)/m;

/** A template file as it must read in `target`, one folder deeper: archived, with its paths intact. */
function retired(path: string, bytes: Uint8Array, target: string): Uint8Array {
  const draft = new Draft(bytes, syntaxOf(path));
  const pointer = SCHEMA_POINTER.exec(draft.text);
  if (pointer) draft.insert(pointer.index + pointer[0].length, "../");

  const moved = PATH_FIELDS.flatMap((field): Edit[] => {
    const node = childOf(draft.root, field);
    if (node?.kind !== "scalar" || isAbsolute(node.text)) return [];
    const named = pathFrom(dirname(path), node.text);
    if (isWithin(named, dirname(path))) return [];
    return [{ action: "set", path: [field], value: labelOf({ cwd: target }, named) }];
  });
  const status: Edit = { action: "set", path: ["status"], value: "archived" };
  return withEdits(path, draft.toBytes(), [status, ...moved]);
}
