import { SandpactError } from "../finding/error.js";
import { listed } from "../finding/words.js";
import type { Finding, ValidateReport } from "../generated/types.js";
import { Linter, type LintOptions } from "../lint/linter.js";
import type { ValidateOptions } from "../options.js";
import { collated, summarize } from "../project/findings.js";
import { locatorFor, selectPaths } from "../project/select.js";
import { withDescendants } from "../registry/descendants.js";
import { templateFolderAt } from "../registry/layout.js";
import type { Locator, Selection } from "../registry/locator.js";
import { Project } from "../registry/project.js";
import { labelOf } from "../source/tree.js";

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
  const check = () => validateSelections(locator, selections, options);
  if (!options.fix) return check();
  const { fixAll } = await import("./fix/index.js");
  return fixAll(locator, check);
}

async function validateStaged(
  onDisk: Locator,
  paths: readonly string[],
  options: LintOptions,
): Promise<ValidateReport> {
  const { stagedTree } = await import("../source/staged.js");
  const tree = stagedTree(onDisk.tree.cwd);
  const locator = onDisk.over(tree);
  try {
    const selections = await selectPaths(locator, paths);
    tree.prefetch(byProject(locator, selections).flatMap(({ project }) => project.registries));
    return await validateSelections(locator, selections, options);
  } catch (error) {
    if (!(error instanceof SandpactError)) throw error;
    // The files on disk may be sound, so the message must say which ones are meant.
    throw new SandpactError(error.code, `in the git index, ${error.message}`, error.findings);
  }
}

export async function validateSelections(
  locator: Locator,
  selections: readonly Selection[],
  options: LintOptions = {},
): Promise<ValidateReport> {
  const { tree } = locator;
  const registries = [...new Set(selections.map(({ registry }) => registry))];
  const missing = registries.find((registry) => tree.kind(registry) !== "folder");
  if (missing)
    throw new SandpactError(
      "usage",
      `there is nothing to check in ${labelOf(tree, missing)}: it is not a folder`,
    );

  const found: Finding[][] = [];
  const files: string[] = [];
  let [checked, waived] = [0, 0];
  for (const { project, chosen } of byProject(locator, selections)) {
    const linter = await Linter.for(project, options);
    const whole = new Set(chosen.flatMap(({ registry, folder }) => (folder ? [] : registry)));
    const folders = withDescendants(project, [
      ...project.folders.filter(({ registry }) => whole.has(registry)),
      ...chosen.flatMap(({ folder }) => (folder ? templateFolderAt(folder) : [])),
    ]);
    for (const registry of new Set(chosen.map(({ registry }) => registry)))
      found.push(linter.registry(registry));
    for (const folder of folders) {
      const template = project.load(folder);
      found.push(linter.template(template));
      files.push(template.file.label);
    }
    found.push(
      linter.config({
        checkedEverything: project.config.registries.every((registry) => whole.has(registry)),
      }),
    );
    checked += folders.length;
    waived += linter.waived;
  }

  const findings = collated(found.flat());
  if (checked === 0 && !findings.some(({ severity }) => severity === "error")) {
    const where =
      listed(
        registries.map((registry) => labelOf(tree, registry)),
        "or",
      ) || "a config that lists no registry";
    throw new SandpactError("usage", `there is nothing to check: no template is in ${where}`);
  }
  return { formatVersion: 1, files, findings, summary: summarize(findings, checked, waived) };
}

function byProject(locator: Locator, selections: readonly Selection[]) {
  const groups: { project: Project; chosen: Selection[] }[] = [];
  for (const selection of selections) {
    const { registry } = selection;
    const config = locator.configFor(registry);
    const group = groups.find(
      ({ project }) => project.config === config && project.registries.includes(registry),
    );
    if (group) group.chosen.push(selection);
    else
      groups.push({ project: Project.around(locator.tree, config, registry), chosen: [selection] });
  }
  return groups;
}
