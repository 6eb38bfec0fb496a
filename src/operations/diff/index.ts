import { resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import type { DiffReport } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { locatorFor, selectTemplate } from "../../project/select.js";
import type { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { requireCopy } from "../../registry/shared/read.js";
import { reportOn } from "./changes.js";
import { compareTemplates, judgedBy, requireTemplates, withGatesOf } from "./compare.js";
import { pairUp } from "./pairs.js";
import { rulingChanges } from "./ruling-changes.js";
import { errorsOfUpdate } from "./updated-copy.js";

export { diffAgainst } from "./against-base.js";

/** Compares two templates, or two registries or roots. The old side's config is the judge. */
export async function diffPaths(
  oldPath: string,
  newPath: string,
  options: Options,
): Promise<DiffReport> {
  const locator = locatorFor(options);
  const [base, current] = [registriesAt(locator, oldPath), registriesAt(locator, newPath)];
  if (base && current) {
    requireCopy(current.config);
    const templatesOf = (project: Project) => project.folders.map((folder) => project.load(folder));
    const pairs = pairUp(templatesOf(base), templatesOf(withGatesOf(base.config, current)));
    requireTemplates(pairs);
    const head = judgedBy(base.config, current);
    const parts = await compareTemplates({
      head,
      own: current,
      registries: head.registries,
      pairs,
    });
    return reportOn(oldPath, [
      rulingChanges(base, current),
      ...parts,
      await errorsOfUpdate(base, current, parts),
    ]);
  }
  if (base || current) {
    // A path that is misspelt gets its own message.
    selectTemplate(locator, base ? newPath : oldPath);
    throw new SandpactError(
      "usage",
      `${quote(oldPath)} and ${quote(newPath)} must be two templates or two templates folders`,
    );
  }

  const [old, now] = [selectTemplate(locator, oldPath), selectTemplate(locator, newPath)];
  const head = judgedBy(old.project.config, now.project);
  const unrelated = old.template.fields.get("id").value !== now.template.fields.get("id").value;
  const after = withGatesOf(old.project.config, now.project).load(now.template.folder);
  const pairs = [{ before: old.template, after }];
  const { registries } = head;
  return reportOn(
    oldPath,
    await compareTemplates({ head, own: now.project, registries, pairs, unrelated }),
  );
}

function registriesAt(locator: Locator, path: string): Project | undefined {
  const { tree } = locator;
  const absolute = resolve(tree.cwd, path);
  const selections = tree.kind(absolute) ? locator.select(absolute) : [];
  const registries = selections.flatMap(({ registry, folder }) => (folder ? [] : registry));
  return registries[0]
    ? new Project(tree, locator.configFor(registries[0]), registries)
    : undefined;
}
