import { join } from "node:path";
import { Document, isScalar, visit } from "yaml";
import { SandpactError } from "../finding/error.js";
import { maskSecrets } from "../finding/secrets.js";
import { didYouMean, quote } from "../finding/words.js";
import type { ExplainReport, GoldenChange, RuleExample } from "../generated/types.js";
import { Linter } from "../lint/linter.js";
import { REFUSALS } from "../lint/refusals.js";
import type { Options } from "../options.js";
import { BUILT_IN_GOLDEN_CASES } from "../package.js";
import { homeProject, locatorFor } from "../project/select.js";
import type { Tree } from "../source/tree.js";
import { caseFiles, expectedRules, readCase } from "./golden/case.js";

/** One rule, or all of them, with the built-in golden cases as examples. */
export async function explain(id: string | undefined, options: Options): Promise<ExplainReport> {
  const project = homeProject(locatorFor(options));
  const rules = [...(await Linter.for(project)).rules, ...REFUSALS];
  const chosen = rules.filter((rule) => id === undefined || rule.id === id);
  if (chosen.length === 0 && id !== undefined) {
    const hint =
      didYouMean(
        id,
        rules.map((rule) => rule.id),
      ) || "; `sandpact explain` lists them";
    throw new SandpactError("usage", `there is no rule ${quote(id)}${hint}`);
  }
  return {
    formatVersion: 1,
    rules: chosen.map(({ id, severity, locked = false, summary, why, help, fix }) => {
      return {
        id,
        severity,
        locked,
        summary,
        why,
        help,
        fix,
        examples: examplesOf(project.tree, id),
      };
    }),
  };
}

function examplesOf(tree: Tree, rule: string): RuleExample[] {
  const examples = caseFiles(tree, join(BUILT_IN_GOLDEN_CASES, rule)).flatMap((path) => {
    const golden = readCase(tree, path);
    if (typeof golden === "string") return [];
    return {
      title: golden.title,
      fires: expectedRules(golden).includes(rule),
      template: String(
        typeof golden.template === "object"
          ? golden.template.id
          : (golden.template ?? "an empty repository"),
      ),
      change: maskSecrets(changeText(golden.change)),
    };
  });
  return examples.toSorted((a, b) => Number(b.fires) - Number(a.fires));
}

/** YAML with each list of plain values on one line. */
function changeText(change: GoldenChange): string {
  const document = new Document(change);
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
