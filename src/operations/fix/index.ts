import { realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { Finding, Fix, MadeFix, ValidateReport } from "../../generated/types.js";
import { isIn } from "../../lint/rules/index.js";
import { familiesIn } from "../../registry/descendants.js";
import { existing, TEMPLATE_FILES, templateFolderAt } from "../../registry/layout.js";
import type { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { fixFile } from "./file.js";

type Fixable = Finding & { fix: Fix };

/** Makes the fixes that `check` offers until none is left, since one can bring another to light. */
export async function fixAll(
  locator: Locator,
  check: () => Promise<ValidateReport>,
): Promise<ValidateReport> {
  let fixed: MadeFix[] = [];
  for (;;) {
    const report = await check();
    const fixable = report.findings.filter((finding): finding is Fixable => "fix" in finding);
    const refused = fixOnce(locator, fixable);
    const made = fixable.filter(({ fix }) => !refused.has(fix));
    fixed = fixed.concat(made.map(({ rule, file, fix: { title } }) => ({ rule, file, title })));
    if (made.length > 0) continue;
    const findings = report.findings.map(({ fix, ...finding }) =>
      fix ? { ...finding, fix: { ...fix, refused: refused.get(fix) } } : finding,
    );
    return { ...report, findings, fixed };
  }
}

/** File by file: each is proved against what is on disk by then, so a run may stop at any point. */
function fixOnce(locator: Locator, findings: readonly Fixable[]): Map<Fix, string> {
  const byFile = new Map<string, Fixable[]>();
  for (const finding of findings) {
    if (!byFile.has(finding.file)) byFile.set(finding.file, []);
    byFile.get(finding.file)?.push(finding);
  }
  const registries = new Map<string, ReturnType<typeof survey>>();
  const refusals = [...byFile].flatMap(([file, own]): [Fix, string][] => {
    const path = resolve(locator.tree.cwd, file);
    const folder = templateFolderAt(dirname(path));
    const registry = registries.get(folder.registry) ?? survey(locator, folder.registry);
    registries.set(folder.registry, registry);
    const { project, familyOf, linked } = registry;
    if (linked.has(realpathSync(path)))
      return own.map(({ fix }) => [fix, "a template reaches this file through a link"]);
    return [...fixFile({ path, project, family: familyOf([folder]), batches: batchesOf(own) })];
  });
  return new Map(refusals);
}

function survey(locator: Locator, registry: string) {
  const project = Project.around(locator.tree, locator.configFor(registry), registry);
  return { project, familyOf: familiesIn(project), linked: linkedFiles(project) };
}

/** The files that a template reaches through a link. A change to one may reach any number of them. */
function linkedFiles({ tree, folders }: Project): Set<string> {
  const targets = folders.flatMap(({ path: folder, registry }) =>
    existing(tree, folder, TEMPLATE_FILES).flatMap((path) => {
      if (tree.kind(path) !== "file") return [];
      const target = realpathSync(path);
      return target === join(realpathSync(registry), relative(registry, path)) ? [] : target;
    }),
  );
  return new Set(targets);
}

/** A template cannot be compared until all its schema faults are gone, so those go first and together. */
function batchesOf(findings: readonly Fixable[]): Fix[][] {
  const isRepair = (finding: Fixable) => isIn(finding, "schema");
  const repairs = findings.filter(isRepair).map(({ fix }) => fix);
  const others = findings.filter((finding) => !isRepair(finding)).map(({ fix }) => [fix]);
  return repairs.length > 0 ? [repairs, ...others] : others;
}
