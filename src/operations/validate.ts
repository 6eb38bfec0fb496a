import { dirname } from "node:path";
import { SandpactError } from "../finding/error.js";
import { listed } from "../finding/words.js";
import type { Finding, ValidateReport } from "../generated/types.js";
import { tuneFor } from "../host/optimiser.js";
import { Linter, type LintOptions } from "../lint/linter.js";
import { isAuditRule } from "../lint/rule.js";
import { RULES } from "../lint/rules/index.js";
import type { ValidateOptions } from "../options.js";
import { Affected } from "../project/affected.js";
import { collated, summarize } from "../project/findings.js";
import { locatorFor, selectPaths } from "../project/select.js";
import { withUnstagedGate } from "../project/unstaged-gate.js";
import { type Config, pathFrom } from "../registry/config.js";
import { withDescendants } from "../registry/descendants.js";
import { isCopied, type TemplateFolder, templateFolderAt } from "../registry/layout.js";
import type { Locator, Selection } from "../registry/locator.js";
import { Project } from "../registry/project.js";
import { copyHolding, sharedConfigs } from "../registry/shared/bind.js";
import { changedInIndex, changedOnDisk } from "../source/changed.js";
import { isWithin, labelOf, type Tree } from "../source/tree.js";

export async function validate(
  paths: readonly string[],
  options: ValidateOptions,
): Promise<ValidateReport> {
  const locator = locatorFor(options);
  if (options.staged && options.fix) {
    const instead = "run --fix alone, then `git add` what it changed";
    throw new SandpactError("usage", `--fix cannot change what --staged checks; ${instead}`);
  }
  if (options.staged) return validateStaged(locator, paths, options);
  const selections = await selectPaths(locator, paths);
  const check = () => {
    const affected = options.changed ? new Affected(changedOnDisk(locator.tree.cwd)) : undefined;
    return validateSelections(locator, selections, { ...options, affected });
  };
  if (!options.fix) return check();
  const { fixAll } = await import("./fix/index.js");
  return fixAll(locator, check);
}

async function validateStaged(
  onDisk: Locator,
  paths: readonly string[],
  options: ValidateOptions,
): Promise<ValidateReport> {
  const { stagedTree } = await import("../source/staged.js");
  const tree = stagedTree(onDisk.tree.cwd);
  const locator = onDisk.over(tree);
  try {
    const selections = await selectPaths(locator, paths);
    tree.prefetch(byProject(locator, selections).flatMap(({ project }) => project.registries));
    const affected = options.changed ? new Affected(changedInIndex(tree)) : undefined;
    const scope = { ...options, affected, disk: onDisk.tree };
    return await validateSelections(locator, selections, scope);
  } catch (error) {
    if (!(error instanceof SandpactError)) throw error;
    // The files on disk may be sound, so the message must say which ones are meant.
    throw new SandpactError(error.code, `in the git index, ${error.message}`, error.findings);
  }
}

const ADD_ONE =
  ". Add a template with `sandpact new NAME`; a repository that only shares a policy needs one too, to check the policy against";

interface Scope extends LintOptions {
  /** Narrows the selections to what a change affects. */
  readonly affected?: Affected;
  /** The working tree, when the git index is checked. */
  readonly disk?: Tree;
}

export async function validateSelections(
  locator: Locator,
  selections: readonly Selection[],
  options: Scope = {},
): Promise<ValidateReport> {
  const { tree } = locator;
  const registries = [...new Set(selections.map(({ registry }) => registry))];
  const missing = registries.find(
    (registry) =>
      tree.kind(registry) !== "folder" && !mayBeAbsent(registry, locator.configFor(registry)),
  );
  if (missing)
    throw new SandpactError(
      "usage",
      `there is nothing to check in ${labelOf(tree, missing)}: it is not a folder${registries.length === 1 ? ADD_ONE : ""}`,
    );

  const parts: Checked[] = [];
  for (const { project, chosen } of byProject(locator, selections))
    parts.push(...(await checkProject(project, chosen, options)));
  const files = parts.flatMap((part) => part.files);
  const checked = files.length;
  const waived = parts.reduce((sum, part) => sum + part.waived, 0);
  const findings = collated(parts.flatMap((part) => part.findings));
  // An adopted policy is something to check: its copy was compared with its lock.
  const hasAdopted = registries.some((registry) => locator.configFor(registry).shared);
  const leftOut = options.affected?.leftOut;
  const isEmpty = checked === 0 && !hasAdopted && !leftOut?.templates;
  if (isEmpty && !findings.some(({ severity }) => severity === "error")) {
    const where =
      listed(
        registries.map((registry) => labelOf(tree, registry)),
        "or",
      ) || "a config that lists no templates folder";
    throw new SandpactError(
      "usage",
      `there is nothing to check: no template is in ${where}${ADD_ONE}`,
    );
  }
  const summary = summarize(findings, checked, waived);
  return { formatVersion: 1, files, findings, ...(leftOut && { leftOut }), summary };
}

/** A root may have only shared templates, and a shared config may bring none. */
function mayBeAbsent(registry: string, { shared, copyFindings, settings }: Config): boolean {
  if (copyFindings) return true;
  return shared !== undefined && (isCopied(registry) || settings.get("templates").isAbsent);
}

interface Checked {
  readonly files: readonly string[];
  readonly findings: readonly Finding[];
  readonly waived: number;
}

export async function checkProject(
  project: Project,
  chosen: readonly Selection[],
  options: Scope = {},
): Promise<Checked[]> {
  const { tree, config } = project;
  if (config.copyFindings) return [{ files: [], findings: config.copyFindings, waived: 0 }];
  const linter = await Linter.for(project, options);
  const whole = new Set(chosen.flatMap(({ registry, folder }) => (folder ? [] : registry)));
  const selected = withDescendants(project, [
    ...project.folders.filter(({ registry }) => whole.has(registry)),
    ...chosen.flatMap(({ folder }) => (folder ? templateFolderAt(folder) : [])),
  ]);
  const { affected } = options;
  const folders =
    affected?.among(selected, affected.idsIn(project, mayBeWaived(config))) ?? selected;
  const from = (copy?: Config) => folders.filter(({ path }) => copyHolding(path, config) === copy);

  const registries = [...new Set(chosen.map(({ registry }) => registry))];
  const ofRegistries = registries.flatMap((registry) => linter.registry(registry));
  const own = checkTemplates(project, linter, from(undefined), options.disk);
  const checkedEverything = config.registries.every((registry) => whole.has(registry));
  const findings = [...ofRegistries, ...own.findings, ...linter.config({ checkedEverything })];
  const parts: Checked[] = [{ ...own, findings }];
  // A shared template is checked as at its source. One that a tighter local policy forbids is
  // refused when it is used, and is no fault of a repository that cannot change it.
  for (const copy of sharedConfigs(config)) {
    const source = new Project(tree, { ...copy, shared: undefined });
    parts.push(checkTemplates(source, await Linter.for(source, options), from(copy)));
  }
  return parts;
}

/** Only when each template that a waiver may name is checked is it known that the waiver is unused. */
function mayBeWaived({ root, settings }: Config): (folder: TemplateFolder) => boolean {
  const waivers = settings.get("waivers").value ?? [];
  const ofAudit = new Set(RULES.filter(isAuditRule).map(({ id }) => id));
  const places = waivers
    .filter(({ rule }) => !ofAudit.has(rule))
    .map(({ file }) => pathFrom(root, file));
  const overGlobs = places.flatMap((path) => {
    const index = path.slice(root.length).search(/[*?[{(]/);
    return index < 0 ? [] : dirname(path.slice(0, root.length + index + 1));
  });
  return ({ path }) =>
    places.some((each) => isWithin(each, path)) || overGlobs.some((each) => isWithin(path, each));
}

function checkTemplates(
  project: Project,
  linter: Linter,
  folders: readonly TemplateFolder[],
  disk?: Tree,
): Checked {
  tuneFor(folders.length);
  const files: string[] = [];
  const findings = folders.flatMap((folder) => {
    const template = project.load(folder);
    files.push(template.file.label);
    const found = linter.template(template);
    return disk ? withUnstagedGate(found, template, disk) : found;
  });
  return { files, findings, waived: linter.waived };
}

function byProject(locator: Locator, selections: readonly Selection[]) {
  const groups: { project: Project; chosen: Selection[] }[] = [];
  for (const selection of selections) {
    const { registry } = selection;
    const config = locator.configFor(registry);
    const around = Project.around(locator.tree, config, registry);
    const group = groups.find(
      ({ project }) => project.config === config && project.registries[0] === around.registries[0],
    );
    if (group) group.chosen.push(selection);
    else groups.push({ project: around, chosen: [selection] });
  }
  return groups;
}
