import type { Protection } from "../../envelope/envelope.js";
import { nameOf, type Pod } from "./pod.js";
import { type Resource, textAt } from "./resource.js";

const RUNTIMES = [
  ["gvisor", /gvisor|runsc/],
  ["kata", /kata/],
] as const;

/** Each protection that a container asks for, with the setting and the value that do. */
const OF_A_CONTAINER = [
  ["no-new-privileges", "allowPrivilegeEscalation", false],
  ["read-only-root", "readOnlyRootFilesystem", true],
] as const;

export function podProtections(pod: Pod, neighbours: readonly Resource[]): Protection[] {
  const name = pod.spec.get("runtimeClassName").text() ?? "";
  // A class's name is a convention, and its handler is what runs.
  const handlers = neighbours.flatMap(({ kind, node }) =>
    kind === "RuntimeClass" ? (textAt(node, "handler") ?? "") : [],
  );
  const runtimes = RUNTIMES.filter(([, pattern]) =>
    (handlers.length > 0 ? handlers : [name]).every((each) => pattern.test(each)),
  );
  return [
    ...runtimes.map(([name]) => ({ name })),
    ...OF_A_CONTAINER.flatMap(([name, key, value]) => {
      const lacking = pod.containers.filter(
        (container) => container.get("securityContext", key).flag() !== value,
      );
      return lacking.length < pod.containers.length ? { name, except: lacking.map(nameOf) } : [];
    }),
  ];
}
