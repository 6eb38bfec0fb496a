import type { NativeFormat } from "../sandbox.js";
import { isManifestName, readManifest } from "./manifest.js";
import { podOf } from "./pod.js";
import { Repository } from "./repository.js";
import { inputsOf, sandboxOf } from "./sandbox-of.js";

export const kubernetesFormat: NativeFormat = {
  name: "Kubernetes",
  mayRead: isManifestName,
  read(path, context) {
    const manifest = readManifest(context.tree, path, "pod");
    if (!manifest) return undefined;
    const { file, resources, problems } = manifest;
    const pods = resources.flatMap((resource) => podOf(resource) ?? []);
    if (pods.length + problems.length === 0) return undefined;
    const repository = Repository.of(context);
    const sandboxes = pods.map((pod) => sandboxOf(pod, repository.around(pod)));
    const inputs = inputsOf(path, pods, repository.chartAround(path));
    // A neighbour is no part of this file: it may hold pods of its own.
    return { file, sandboxes, problems, parts: [], inputs, nearbyProblems: repository.problems };
  },
};
