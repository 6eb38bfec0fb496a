import { dirname, join, relative, resolve } from "node:path";
import type { Finding, Fix, MadeFix, ValidateReport } from "../../generated/types.js";
import { isIn } from "../../lint/rules/index.js";
import { familiesIn } from "../../registry/descendants.js";
import { existing, TEMPLATE_FILES, templateFolderAt } from "../../registry/layout.js";
import type { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import type { Tree } from "../../source/tree.js";
import { fixFile, MOST_TRIALS, trialsOn } from "./file.js";

type Fixable = Finding & { fix: Fix };

const isFixable = (finding: Finding): finding is Fixable => "fix" in finding;
const realPathIn = (tree: Tree, path: string) => tree.realPath?.(path) ?? path;
const LINKED = "a template reaches this file through a link";

/** Makes the fixes that `check` offers until none is left, since one can bring another to light. */
export async function fixAll(
  locator: Locator,
  check: () => Promise<ValidateReport>,
): Promise<ValidateReport> {
  let fixed: MadeFix[] = [];
  for (;;) {
    const report = await check();
    const fixable = report.findings.filter(isFixable);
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
    if (linked.has(realPathIn(locator.tree, path))) return own.map(({ fix }) => [fix, LINKED]);
    const batches = batchesOf(own).map(fixesOf);
    return [...fixFile({ path, project, family: familyOf([folder]), batches })];
  });
  return new Map(refusals);
}

export interface Preview {
  readonly mended: readonly Fixable[];
  /** The file's new bytes, or the reason against them. */
  readonly outcome: Uint8Array | string;
}

/** What each wanted fix of one file would make of it, proved as `--fix` does. It writes nothing. */
export function previewFixes(
  locator: Locator,
  path: string,
  bytes: Uint8Array,
  findings: readonly Finding[],
  isWanted: (finding: Finding) => boolean,
): Preview[] {
  const batches = batchesOf(findings.filter(isFixable)).filter((batch) => batch.some(isWanted));
  if (batches.length === 0) return [];
  const folder = templateFolderAt(dirname(path));
  const { project, familyOf, linked } = survey(locator, folder.registry);
  const attempt = linked.has(realPathIn(locator.tree, path))
    ? () => LINKED
    : trialsOn({ path, project, family: familyOf([folder]) }, bytes);
  return batches
    .slice(0, MOST_TRIALS)
    .map((mended) => ({ mended, outcome: attempt(fixesOf(mended)) }));
}

const fixesOf = (findings: readonly Fixable[]) => findings.map(({ fix }) => fix);

function survey(locator: Locator, registry: string) {
  const project = Project.around(locator.tree, locator.configFor(registry), registry);
  return { project, familyOf: familiesIn(project), linked: linkedFiles(project) };
}

/** The files that a template reaches through a link. A change to one may reach any number of them. */
function linkedFiles({ tree, folders }: Project): Set<string> {
  const targets = folders.flatMap(({ path: folder, registry }) =>
    existing(tree, folder, TEMPLATE_FILES).flatMap((path) => {
      if (tree.kind(path) !== "file") return [];
      const target = realPathIn(tree, path);
      return target === join(realPathIn(tree, registry), relative(registry, path)) ? [] : target;
    }),
  );
  return new Set(targets);
}

/** A template cannot be compared until all its schema faults are gone, so those go first and together. */
function batchesOf(findings: readonly Fixable[]): Fixable[][] {
  const isRepair = (finding: Fixable) => isIn(finding, "schema");
  const repairs = findings.filter(isRepair);
  const others = findings.filter((finding) => !isRepair(finding)).map((finding) => [finding]);
  return repairs.length > 0 ? [repairs, ...others] : others;
}
