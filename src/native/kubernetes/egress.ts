import { dirname } from "node:path";
import { ANYWHERE } from "../../envelope/target.js";
import type { Place } from "../../finding/place.js";
import { isStdin } from "../../source/stdin.js";
import { labelOf } from "../../source/tree.js";
import { type Setting, Tally } from "../setting.js";
import { Allowance } from "./allowance.js";
import { ciliumIsolates, readCiliumRules } from "./cilium.js";
import type { Neighbours } from "./neighbours.js";
import { mayShareNamespace, noteInput, type Pod, podAt, sharesNamespace } from "./pod.js";
import { isDeployed, type Resource, versionsOf } from "./resource.js";
import { ciliumIdentity, selects } from "./selector.js";

const CLUSTERWIDE = "CiliumClusterwideNetworkPolicy";
const CILIUM_KINDS = ["CiliumNetworkPolicy", CLUSTERWIDE];

/** Egress is open until a policy selects the pod, and from then on each policy can only add to it. */
export function readEgress(pod: Pod, { near, far, altered, unread }: Neighbours): void {
  const open = (at: Place, cause: string) =>
    pod.tally.grant({ kind: "egress", target: ANYWHERE }, at, cause, { byDefault: true });
  const hostNetwork = pod.spec.get("hostNetwork");
  if (hostNetwork.flag()) {
    open(hostNetwork.place, "since no network policy is sure to bind a pod on the host's network");
    return;
  }
  const isolations = [readManagedPolicy(pod), ...near.map((each) => readPolicy(pod, each))];
  const isIsolated = isolations.includes(true);
  // What is open can get no wider, but these files still bear on it.
  for (const each of far) readPolicy(isIsolated ? pod : { ...pod, tally: new Tally() }, each);
  for (const { file } of unread) pod.inputs.add(file.path);
  if (!isIsolated) {
    const reopened = reopenedAt(pod, altered);
    const beside = isStdin(pod.resource.at.file.path) ? "on stdin" : "in its folder";
    const where = pod.resource.origins ? "that is built with it" : beside;
    if (reopened) open(reopened, "since this takes it out of the policy that limited its egress");
    else open(pod.resource.at, `by default, since no policy ${where} limits the pod's egress`);
    return;
  }
  for (const { file, problems } of unread) {
    const cause = "since a policy that cannot be read may allow more";
    const name = labelOf({ cwd: dirname(pod.resource.at.file.path) }, file.path);
    pod.tally.unresolved(name, problems[0]?.at ?? pod.resource.at, cause);
  }
}

/** Where a kustomization parts the pod from a policy that isolates it in their own files. */
function reopenedAt(pod: Pod, policies: readonly Resource[]): Place | undefined {
  const isolates = (workload: Resource, policy: Resource) =>
    isDeployed(policy) && readPolicy(podAt(workload, pod.site), policy);
  const fits = (workload: Resource, policy: Resource) =>
    isolates(workload, { ...policy, namespace: workload.namespace });
  const { resource } = pod;
  const policy = policies.find((each) =>
    isolates(resource.source ?? resource, each.source ?? each),
  );
  if (!policy) return undefined;
  const lastEdit = (of: Resource, was: (before: Resource, after: Resource) => boolean) =>
    versionsOf(of).find((after) => after.edit && was(after.edit.before, after))?.edit?.at;
  const isMoved = (before: Resource, after: Resource) => before.namespace !== after.namespace;
  if (fits(resource, policy)) return lastEdit(policy, isMoved) ?? lastEdit(resource, isMoved);
  return (
    lastEdit(policy, (before) => fits(resource, before)) ??
    lastEdit(resource, (before) => fits(before, policy.source ?? policy))
  );
}

/** The policy that the agent-sandbox controller makes for a template. True if it makes one. */
function readManagedPolicy({ kind, owner, tally }: Pod): boolean {
  if (kind !== "SandboxTemplate") return false;
  if (owner.get("spec", "networkPolicyManagement").text() === "Unmanaged") return false;
  const policy = owner.get("spec", "networkPolicy");
  if (policy.isGiven) readRules(policy, "the template's networkPolicy", tally);
  else {
    const cause =
      "by default: with no networkPolicy, the controller adds a policy that allows the internet";
    tally.grant({ kind: "egress", target: ANYWHERE }, policy.key, cause, { byDefault: true });
  }
  return true;
}

/** Grants what a policy allows the pod. True if it surely denies all else. */
function readPolicy(pod: Pod, resource: Resource): boolean {
  if (!resource.kind.endsWith("NetworkPolicy")) return false;
  const isClusterwide = resource.kind === CLUSTERWIDE;
  if (!isClusterwide && !mayShareNamespace(pod, resource)) return false;
  const name = `${resource.kind}/${resource.name}`;
  const top = pod.tally.read(resource.node, name);
  let isolates: Isolates = false;
  if (CILIUM_KINDS.includes(resource.kind)) isolates = readCiliumPolicy(pod, top);
  else if (resource.kind === "NetworkPolicy" && !/calico|antrea/.test(resource.group))
    isolates = readNetworkPolicy(pod, top);
  else pod.tally.unresolved(name, resource.at, "since this kind of policy is not read");
  if (isolates !== undefined) noteInput(pod, resource);
  return isolates === true && (isClusterwide || sharesNamespace(pod, resource));
}

/** Undefined for a policy that surely does not select the pod. */
type Isolates = boolean | undefined;

function readNetworkPolicy({ labels, tally }: Pod, policy: Setting): Isolates {
  const spec = policy.get("spec");
  const match = selects(spec.get("podSelector"), labels);
  if (match === false) return undefined;
  const types = spec.get("policyTypes").texts();
  const rules = spec.get("egress");
  const coversEgress = types.length > 0 ? types.includes("Egress") : rules.items().length > 0;
  if (coversEgress) readRules(spec, policy.name, tally);
  else if (rules.isGiven) {
    tally.remarks.push({
      kind: "false-limit",
      at: rules.key,
      subject: policy.name,
      message: `${policy.name} does not limit egress, since its policyTypes lacks Egress`,
      help: "Add Egress to policyTypes.",
    });
  }
  return coversEgress && match === true;
}

function readRules(spec: Setting, policy: string, tally: Tally): void {
  for (const rule of spec.get("egress").items()) {
    const allow = new Allowance(tally, policy, rule.get("ports").items());
    const peers = rule.get("to").items();
    if (peers.length === 0) allow.anywhere(rule);
    for (const peer of peers) {
      const block = peer.get("ipBlock");
      if (block.get("cidr").isGiven) allow.block(block.get("cidr"), block.get("except").texts());
      else allow.peer(peer);
    }
  }
}

function readCiliumPolicy(pod: Pod, policy: Setting): Isolates {
  const identity = ciliumIdentity(pod);
  let isolates: Isolates;
  for (const spec of [policy.get("spec"), ...policy.get("specs").items()]) {
    const selector = spec.get("endpointSelector");
    const match = selector.isGiven && selects(selector, identity);
    if (match === false) continue;
    readCiliumRules(spec, policy.name, pod.tally);
    isolates ||= match === true && ciliumIsolates(spec);
  }
  return isolates;
}
