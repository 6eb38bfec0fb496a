import type { Protection } from "../../envelope/envelope.js";
import type { Input, NativeSandbox } from "../sandbox.js";
import { readConfinement } from "./baseline.js";
import { readEgress } from "./egress.js";
import { readIngress } from "./ingress.js";
import { podLimits } from "./limits.js";
import type { Neighbours } from "./neighbours.js";
import { nameOf, noteInput, type Pod } from "./pod.js";
import { readPrivileges } from "./privileges.js";
import { type Resource, textAt } from "./resource.js";
import { sourceLimitsOf } from "./source-limits.js";
import { readStorage } from "./storage.js";

export function sandboxOf(pod: Pod, neighbours: Neighbours): NativeSandbox {
  const { resource, site, tally, containers } = pod;
  const name = [resource.kind, resource.name, ...(site.name ? [site.name] : [])].join("/");
  if (site.stepKeys)
    tally.unresolved(
      name,
      resource.at,
      "since its controller makes the pod around these containers",
    );
  if (containers.length === 0)
    tally.unresolved(name, resource.at, "since it names no container, as in a patch");
  const all = [...neighbours.near, ...neighbours.far];
  // Whether a policy or a Service selects the pod is for its own reader to say.
  for (const each of [
    resource,
    ...all.filter(({ kind }) => !/NetworkPolicy$|^Service$/.test(kind)),
  ])
    noteInput(pod, each);
  for (const path of neighbours.alike) pod.inputs.add(path);
  readPrivileges(pod);
  readConfinement(pod);
  readStorage(pod, neighbours);
  readIngress(pod, all);
  readEgress(pod, neighbours);
  return {
    at: resource.at,
    name,
    origins: resource.origins,
    runtime: "kubernetes",
    node: pod.spec.node,
    image: containers[0]?.get("image").text(),
    limits: podLimits(pod),
    protections: podProtections(pod, all),
    sourceLimits: sourceLimitsOf(pod, all),
    granted: tally.granted,
    remarks: tally.remarks,
  };
}

/** The other files that bear on a file's pods, once those have been read. */
export function inputsOf(own: string, pods: readonly Pod[], more: Iterable<string> = []): Input[] {
  const paths = new Set([...more, ...pods.flatMap(({ inputs }) => [...inputs])]);
  return [...paths].flatMap((path) => (path === own ? [] : { path }));
}

const RUNTIMES = [
  ["gvisor", /gvisor|runsc/],
  ["kata", /kata/],
] as const;

/** Each protection that a container asks for, with the setting and the value that do. */
const OF_A_CONTAINER = [
  ["no-new-privileges", "allowPrivilegeEscalation", false],
  ["read-only-root", "readOnlyRootFilesystem", true],
] as const;

function podProtections(pod: Pod, neighbours: readonly Resource[]): Protection[] {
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
