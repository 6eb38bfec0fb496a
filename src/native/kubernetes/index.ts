import type { NativeFile, NativeFormat, ReadContext } from "../sandbox.js";
import { chartOf, renderingOf, unrenderedAt } from "./chart.js";
import { isManifestName, readManifest } from "./manifest.js";
import { podsOf } from "./pod.js";
import { Repository } from "./repository.js";
import { inputsOf, sandboxOf } from "./sandbox-of.js";

export const kubernetesFormat: NativeFormat = {
  name: "Kubernetes",
  mayRead: isManifestName,
  read(path, context) {
    const { tree } = context;
    const chart = chartOf(path, tree);
    if (chart && renderingOf(tree, path) !== "plain") return readTemplate(path, chart, context);
    const manifest = readManifest(tree, path, "pod");
    if (!manifest || (manifest.isUnrendered && renderingOf(tree, path) === "no pod"))
      return undefined;
    const { file, resources, problems } = manifest;
    const pods = resources.flatMap(podsOf);
    if (pods.length + problems.length === 0) return undefined;
    const repository = Repository.of(context, path);
    const sandboxes = pods.map((pod) => sandboxOf(pod, repository.around(pod)));
    const inputs = inputsOf(path, pods, chart ? repository.filesOfChart(chart) : []);
    // A neighbour is no part of this file: it may hold pods of its own.
    return { file, sandboxes, problems, parts: [], inputs, nearbyProblems: repository.problems };
  },
};

/** Each template gives its chart's one problem, so that naming any of them shows it, and all show it once. */
function readTemplate(path: string, chart: string, context: ReadContext): NativeFile | undefined {
  if (renderingOf(context.tree, path) === "no pod") return undefined;
  const repository = Repository.of(context, path);
  const own = unrenderedAt(context.tree, path, chart);
  const first = repository.firstTemplateOf(chart) ?? path;
  return {
    file: own.at.file,
    sandboxes: [],
    problems: [first === path ? own : unrenderedAt(context.tree, first, chart)],
    parts: [],
    inputs: inputsOf(path, [], repository.filesOfChart(chart)),
    // `diff` fails an edit to this one too.
    nearbyProblems:
      first === path ? repository.problems.filter(({ at }) => at.file !== own.at.file) : [own],
  };
}
