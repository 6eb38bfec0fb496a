import { dirname, resolve } from "node:path";
import type { Node } from "../../document/node.js";
import { isWithin } from "../../source/tree.js";
import { nodeAt, textAt } from "../kubernetes/resource.js";
import type { ReadContext } from "../sandbox.js";

/** The folders of the Helm charts that a kustomization takes from the repository. */
export function chartsOf(kustomization: Node, { root, tree }: ReadContext): string[] {
  const charts = ["helmCharts", "helmChartInflationGenerator"].flatMap((key) => {
    const list = nodeAt(kustomization, key);
    return list?.kind === "list" ? list.items : [];
  });
  return charts.flatMap((chart) => {
    const home = textAt(chart, "chartHome") || textAt(kustomization, "helmGlobals", "chartHome");
    const name = textAt(chart, "name") ?? textAt(chart, "chartName") ?? "";
    // A chart that was pulled at some version is kept under that version.
    return [name, `${name}-${textAt(chart, "version")}`]
      .map((each) => resolve(dirname(kustomization.place.file.path), home || "charts", each))
      .filter((folder) => isWithin(folder, root) && tree.kind(folder) === "folder");
  });
}
