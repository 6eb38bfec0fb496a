// Where a resource keeps its pods.
import { childOf, type MapNode, type Node } from "../../document/node.js";
import { type Resource, textAt } from "./resource.js";

/** The way to the pod's spec in each kind that we know. */
const USUAL = new Map<string, readonly string[]>([
  ["Pod", ["spec"]],
  ["PodTemplate", ["template", "spec"]],
  ["CronJob", ["spec", "jobTemplate", "spec", "template", "spec"]],
  ["Sandbox", ["spec", "podTemplate", "spec"]],
  ["SandboxTemplate", ["spec", "podTemplate", "spec"]],
  ...["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"].map(
    (kind) => [kind, ["spec", "template", "spec"]] as const,
  ),
]);
const USUAL_PATHS = new Set([...USUAL.values()].map(String));
const LONGEST_USUAL = 5;

export const POD_KINDS = [...USUAL.keys()];
export const CONTAINER_LISTS = ["containers", "initContainers", "ephemeralContainers"];

/** Argo's workflows and Tekton's tasks list containers, around which a controller makes the pod. */
export const PIPELINE_GROUP = /\b(?:argoproj\.io|tekton\.dev)\b/;
const STEP_KEYS = ["container", "script", "steps", "sidecars"];

/** Under these a resource may say how a pod is to run, and leave its containers to an operator. */
export const TEMPLATE_KEYS = ["podTemplate", "podTemplateSpec", "podSpec", "template"];
const HOST_NAMESPACES = ["hostNetwork", "hostPID", "hostIPC"];

/** These describe pods, or report on them, and start none. */
const NEVER_STARTED = ["openAPIV3Schema", "managedFields"];
const POLICY_GROUP = /(?:^|\.)(?:kyverno\.io|gatekeeper\.sh|kubewarden\.io)$/;
const PATTERNS = ["pattern", "anyPattern", "validate", "assert", "match", "exclude", "parameters"];
const OF_A_CONTAINER = [
  "image",
  "securityContext",
  "command",
  "env",
  "envFrom",
  "volumeMounts",
  "ports",
];
const OF_A_POD = [...HOST_NAMESPACES, "volumes", "securityContext"];
const PLAIN_STEPS = ["spec", "template", "podTemplate"];

export interface Site {
  /** The keys and list positions that lead to the spec. */
  readonly path: readonly (string | number)[];
  /** How many of those lead to the resource that it belongs to, which may be inside another. */
  readonly ownerDepth: number;
  /** What tells it from the resource's other pods. None in a usual place. */
  readonly name?: string;
  /** The keys of its containers, where it is no pod's spec. */
  readonly stepKeys?: readonly string[];
}

/** A map inside a resource. */
interface Spot extends Pick<Site, "path" | "ownerDepth"> {
  readonly node: MapNode;
  /** As its path, with each item's name for its position. */
  readonly names: readonly string[];
}

export function sitesIn({ kind, group, node }: Resource): Site[] {
  const sites: Site[] = [];
  const isPolicy = POLICY_GROUP.test(group) || kind.endsWith("Policy");
  const skipped = [...NEVER_STARTED, ...CONTAINER_LISTS, ...(isPolicy ? PATTERNS : [])];
  const steps = PIPELINE_GROUP.test(group) ? STEP_KEYS : [];
  visitMaps(node, { path: [], names: [], ownerDepth: 0 }, skipped, (spot) => {
    const { path, ownerDepth } = spot;
    const isUsual = path.length <= LONGEST_USUAL && USUAL_PATHS.has(String(path));
    const isSpec =
      isUsual && !isPolicy ? hasContainers(spot.node) : kind && listsPod(spot.node, isPolicy);
    const stepKeys =
      isSpec || (kind && !isPolicy && opensHost(spot))
        ? undefined
        : steps.filter((key) => runs(spot.node, key));
    if (stepKeys?.length === 0) return;
    const isMain = isUsual && sites.every(({ name }) => name !== undefined);
    sites.push({ path, ownerDepth, stepKeys, name: isMain ? undefined : nameOf(spot) });
  });
  // A workload with no containers is a patch, or has them under a wrong key: it is a doubt.
  const usual = USUAL.get(kind);
  const isBuiltIn = !group.includes(".");
  if (!usual || sites.some((site) => !isBuiltIn || String(site.path) === String(usual)))
    return sites;
  return [{ path: usual, ownerDepth: 0 }, ...sites];
}

function visitMaps(
  node: Node,
  at: Omit<Spot, "node">,
  skipped: readonly string[],
  visit: (spot: Spot) => void,
): void {
  const isResource = textAt(node, "apiVersion") && textAt(node, "kind");
  const ownerDepth = isResource ? at.path.length : at.ownerDepth;
  const enter = (child: Node, step: string | number, name: string) => {
    if (child.kind === "scalar") return;
    const [path, names] = [at.path.concat(step), at.names.concat(name)];
    visitMaps(child, { path, names, ownerDepth }, skipped, visit);
  };
  if (node.kind === "list")
    for (const [index, item] of node.items.entries())
      enter(item, index, itemName(item) ?? String(index));
  if (node.kind !== "map") return;
  visit({ ...at, ownerDepth, node });
  for (const [key, entry] of node.entries)
    if (!skipped.includes(key) && !(isResource && key === "status")) enter(entry.node, key, key);
}

function nameOf({ names }: Spot): string {
  const telling = names.filter((name) => !PLAIN_STEPS.includes(name));
  return (telling.length > 0 ? telling : names).join(".") || "containers";
}

/** A name outlasts a reordering, as a position does not. */
function itemName(item: Node): string | undefined {
  return textAt(item, "name") ?? textAt(item, "groupName") ?? textAt(item, "metadata", "name");
}

/** In a usual place anything counts but a list of names, with which a resource picks containers. */
function hasContainers(spec: MapNode): boolean {
  return CONTAINER_LISTS.some((key) => {
    const value = childOf(spec, key);
    return value?.kind === "list" ? value.items.some(({ kind }) => kind !== "scalar") : value;
  });
}

function listsPod(spec: MapNode, isPolicy: boolean): boolean {
  const has = (node: Node, keys: readonly string[]) => keys.some((key) => childOf(node, key));
  // A policy's patch names containers by wildcard. An operator fills in what is left out.
  const isContainer = (item: Node) =>
    isPolicy
      ? ["name", "image"].every((key) => /^[^*?|]+$/.test(textAt(item, key) ?? ""))
      : has(item, OF_A_CONTAINER) || (has(item, ["name"]) && has(spec, OF_A_POD));
  return CONTAINER_LISTS.some((key) => {
    const list = childOf(spec, key);
    return list?.kind === "list" && list.items.some(isContainer);
  });
}

/** Whether a pod's template, with containers or without, asks for something of the host's. */
function opensHost({ node, path }: Spot): boolean {
  const key = path.at(path.at(-1) === "spec" ? -2 : -1);
  const volumes = childOf(node, "volumes");
  const isOn = (name: string) => !/^(?:false|no|off|)$/i.test(textAt(node, name) ?? "");
  return (
    TEMPLATE_KEYS.includes(String(key)) &&
    (HOST_NAMESPACES.some(isOn) ||
      (volumes?.kind === "list" && volumes.items.some((each) => childOf(each, "hostPath"))))
  );
}

function runs(holder: Node, key: string): boolean {
  const value = childOf(holder, key);
  return (value?.kind === "list" ? value.items : [value]).some((item) => childOf(item, "image"));
}
