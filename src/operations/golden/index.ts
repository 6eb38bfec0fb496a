import { join, resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { isError } from "../../finding/finding.js";
import type { Finding, GoldenCase, GoldenReport, GoldenResult } from "../../generated/types.js";
import type { Options } from "../../options.js";
import { BUILT_IN_GOLDEN_CASES } from "../../package.js";
import { locatorFor } from "../../project/select.js";
import { defaultConfig } from "../../registry/config.js";
import { Locator } from "../../registry/locator.js";
import { Project } from "../../registry/project.js";
import { labelOf, type Tree } from "../../source/tree.js";
import { auditPaths } from "../audit/index.js";
import { reportOn } from "../diff/changes.js";
import { compareTemplates } from "../diff/compare.js";
import { comparisonsOf } from "../diff/roots.js";
import { Side } from "../diff/side.js";
import { validateSelections } from "../validate.js";
import { caseFiles, readCase } from "./case.js";
import { auditTree, startingScene, treeOf } from "./scene.js";

/** Runs the cases in a folder: by default the root's golden/, or else the built-in ones. */
export async function golden(folder: string | undefined, options: Options): Promise<GoldenReport> {
  const locator = locatorFor(options);
  const { tree } = locator;
  const own = join(locator.configAround(tree.cwd).root, "golden");
  const path = resolve(tree.cwd, folder ?? (tree.kind(own) ? own : BUILT_IN_GOLDEN_CASES));
  const files = tree.kind(path) === "file" ? [path] : caseFiles(tree, path);
  if (files.length === 0)
    throw new SandpactError("usage", `there is no golden case in ${labelOf(tree, path)}`);

  // The built-in cases show the default rules, whatever the user's config makes of them.
  const home =
    path === BUILT_IN_GOLDEN_CASES
      ? new Project(tree, defaultConfig(path))
      : new Project(tree, locator.configAround(path));
  const cases: GoldenResult[] = [];
  for (const file of files) cases.push(await runCase(tree, file, home));
  const passed = cases.filter((result) => result.passed).length;
  return { formatVersion: 1, cases, summary: { passed, failed: cases.length - passed } };
}

async function runCase(tree: Tree, path: string, home: Project): Promise<GoldenResult> {
  const golden = readCase(tree, path);
  const failed = { file: labelOf(tree, path), passed: false, missing: [], unexpected: [] };
  if (typeof golden === "string") return { ...failed, title: "unreadable case", problem: golden };
  const { title } = golden;
  const resultOf = (found: readonly Finding[]): GoldenResult => {
    const { missing, unexpected } = compare(golden, found);
    return {
      ...failed,
      title,
      missing,
      unexpected,
      passed: missing.length + unexpected.length === 0,
    };
  };
  try {
    if (golden.audit) {
      const audited = await auditPaths(new Locator(auditTree(golden.change, home)), []);
      return resultOf(audited.flatMap(({ findings }) => findings));
    }
    const scene = startingScene(golden, home);
    const [before, after] = [treeOf(scene), treeOf(scene, golden.change)];
    const errors = (await findingsIn(before)).filter(isError);
    if (errors.length > 0)
      return {
        ...failed,
        title,
        problem: "its template is not valid before the change",
        unexpected: errors,
      };
    const found = golden.diff ? await findingsOfChange(before, after) : await findingsIn(after);
    return resultOf(found);
  } catch (error) {
    if (!(error instanceof SandpactError)) throw error;
    return { ...failed, title, problem: error.message };
  }
}

async function findingsIn(tree: Tree): Promise<Finding[]> {
  const locator = new Locator(tree);
  return (await validateSelections(locator, locator.select(tree.cwd))).findings;
}

async function findingsOfChange(base: Tree, head: Tree): Promise<Finding[]> {
  const [before, after] = [new Side(new Locator(base)), new Side(new Locator(head))];
  const comparisons = comparisonsOf({ before, after, judges: before });
  const parts = await Promise.all(comparisons.map((each) => compareTemplates(each)));
  return reportOn("", parts.flat()).findings;
}

/** Each expectation uses up one finding. Those with a subject choose first. */
function compare(
  { expect }: GoldenCase,
  found: readonly Finding[],
): Pick<GoldenResult, "missing" | "unexpected"> {
  const unexpected = [...found];
  const missing: string[] = [];
  const expectations = expect.map((entry) =>
    typeof entry === "string" ? { rule: entry, subject: undefined } : entry,
  );
  for (const { rule, subject } of expectations.toSorted(
    (a, b) => Number(!a.subject) - Number(!b.subject),
  )) {
    const index = unexpected.findIndex(
      (finding) => finding.rule === rule && (!subject || finding.subject === subject),
    );
    if (index >= 0) unexpected.splice(index, 1);
    else missing.push(subject ? `${rule} (${subject})` : rule);
  }
  return { missing, unexpected };
}
