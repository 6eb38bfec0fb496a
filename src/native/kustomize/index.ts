import { dirname } from "node:path";
import { startOf } from "../../finding/place.js";
import { labelOf } from "../../source/tree.js";
import { podsOf } from "../kubernetes/pod.js";
import { Repository } from "../kubernetes/repository.js";
import { isDeployed } from "../kubernetes/resource.js";
import { inputsOf, sandboxOf } from "../kubernetes/sandbox-of.js";
import type { NativeFormat, NativeSandbox } from "../sandbox.js";
import { KUSTOMIZATION_FILES, readKustomization } from "./kustomization.js";

/** A kustomization's sandboxes are its pods as they are built. Each pod's own file is still read. */
export const kustomizeFormat: NativeFormat = {
  name: "Kubernetes",
  mayRead: (name) => KUSTOMIZATION_FILES.includes(name),
  read(path, context) {
    const kustomization = readKustomization(context.tree, path);
    if (!kustomization) return undefined;
    const { file } = kustomization;
    const repository = Repository.of(context);
    const build = repository.buildOf(kustomization);
    const pods = build.resources.flatMap((each) => (isDeployed(each) ? podsOf(each) : []));
    const built = pods.map((pod) => sandboxOf(pod, repository.around(pod, build)));
    // What is not applied may bring pods of its own, so it stands apart from those that are known.
    const unknown = [...build.doubts].map(
      ([owner, granted]): NativeSandbox => ({
        at: startOf(file),
        name: `Kustomization/${labelOf({ cwd: context.root }, dirname(owner))}`,
        origins: [owner],
        runtime: "kubernetes",
        limits: {},
        granted,
        remarks: [],
      }),
    );
    const sandboxes = [...built, ...unknown];
    const feeds = sandboxes.length > 0;
    const charts = [...build.charts].flatMap((folder) => repository.filesOfChart(folder));
    return {
      file,
      sandboxes,
      problems: [...build.problems],
      parts: [...build.patches].filter((each) => !build.sources.has(each)),
      inputs: inputsOf(path, pods, feeds ? [...build.settings, ...charts] : []),
      nearbyProblems: feeds ? repository.problems : [],
    };
  },
};
