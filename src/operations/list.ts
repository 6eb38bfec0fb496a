import { formatGrants } from "../envelope/grant.js";
import { isError } from "../finding/finding.js";
import type { ListedTemplate, ListReport } from "../generated/types.js";
import { Linter } from "../lint/linter.js";
import type { Options } from "../options.js";
import { homeProject, locatorFor, selectPaths } from "../project/select.js";
import type { TemplateFolder } from "../registry/layout.js";
import { grantsOf } from "../registry/listed-grants.js";
import { Project } from "../registry/project.js";
import { planOf } from "../runtimes/planned.js";

/** The templates under some paths; with none, every one that an id can name from here. */
export async function list(paths: readonly string[], options: Options): Promise<ListReport> {
  const locator = locatorFor(options);
  const groups: Promise<ListedTemplate[]>[] = [];
  if (paths.length === 0) {
    const home = homeProject(locator);
    groups.push(
      describe(home, () => true),
      describe(home.builtIns, ({ id }) => home.named(id).length === 0),
    );
  } else {
    for (const { registry, folder } of await selectPaths(locator, paths)) {
      const project = Project.around(locator.tree, locator.configFor(registry), registry);
      groups.push(
        describe(project, (each) => (folder ? each.path === folder : each.registry === registry)),
      );
    }
  }
  // Two paths may name the same template.
  const byFile = new Map((await Promise.all(groups)).flat().map((each) => [each.file, each]));
  return { formatVersion: 1, templates: [...byFile.values()] };
}

async function describe(
  project: Project,
  isWanted: (folder: TemplateFolder) => boolean,
): Promise<ListedTemplate[]> {
  const linter = await Linter.for(project);
  return project.folders.filter(isWanted).map((folder) => {
    const template = project.load(folder);
    const { fields } = template;
    return {
      id: folder.id,
      file: template.file.label,
      builtIn: folder.builtIn,
      ...(folder.shared && { shared: true }),
      version: fields.get("version").value,
      runtime: fields.get("runtime").value,
      status: fields.get("status").value,
      description: fields.get("description").value,
      grants: formatGrants(grantsOf(template.granted)),
      hourlyCost: planOf(template)?.plan.price.hourly ?? null,
      valid: !linter.template(template).some(isError),
    };
  });
}
