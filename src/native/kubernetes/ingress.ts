import type { Setting } from "../setting.js";
import { mayShareNamespace, noteInput, type Pod } from "./pod.js";
import { nodeAt, type Resource, textAt } from "./resource.js";
import { hasLabels } from "./selector.js";

/** The pod's own ports that can be reached from outside the cluster. */
export function readIngress(pod: Pod, neighbours: readonly Resource[]): void {
  const open = (setting: Setting, { place }: Setting, cause: string, value?: string) => {
    const port = setting.port();
    if (port) pod.tally.grant({ kind: "ingress", name: String(port), value }, place, cause);
  };
  const isOnHost = pod.spec.get("hostNetwork").flag();
  const ports = pod.containers.flatMap((container) => container.get("ports").items());
  for (const port of ports) {
    const [inside, outside] = [port.get("containerPort"), port.get("hostPort")];
    // A hostPort of 0 asks for none.
    if (outside.count(0)) open(inside.or(outside), outside, "through hostPort", boundTo(port));
    else if (isOnHost) open(inside, inside, "on the host's network");
  }
  for (const resource of neighbours) {
    const service = serviceOf(pod, resource);
    const routes = service ? routesOf(service) : [];
    for (const each of service?.get("ports").items() ?? []) {
      const target = each.get("targetPort").or(each.get("port"));
      const named = ports.find((port) => port.get("name").text() === target.text());
      for (const route of routes)
        open(
          named?.get("containerPort") ?? target,
          target,
          `through Service/${resource.name}`,
          route,
        );
    }
  }
}

/** Undefined for every address of the node. */
function boundTo(port: Setting): string | undefined {
  const address = port.get("hostIP").text();
  return address && !["0.0.0.0", "::"].includes(address) ? address : undefined;
}

/** The spec of a Service that may select the pod, and may be reached from outside. */
function serviceOf(pod: Pod, resource: Resource): Setting | undefined {
  const { kind, name, node } = resource;
  if (kind !== "Service" || !mayShareNamespace(pod, resource)) return undefined;
  const isInside = (textAt(node, "spec", "type") ?? "ClusterIP") === "ClusterIP";
  if (isInside && !nodeAt(node, "spec", "externalIPs")) return undefined;
  const service = pod.tally.read(node, `Service/${name}`).get("spec");
  const selector = service.get("selector");
  if (selector.entries().length === 0 || hasLabels(selector, pod.labels) === false)
    return undefined;
  noteInput(pod, resource);
  return service;
}

/** How a Service is reached. Undefined stands for a load balancer that admits anyone. */
function routesOf(service: Setting): (string | undefined)[] {
  const type = service.get("type").text();
  const addresses = service.get("externalIPs").texts();
  if (type === "NodePort") return [type, ...addresses];
  if (type !== "LoadBalancer") return addresses;
  const sources = service.get("loadBalancerSourceRanges").texts();
  if (sources.length === 0) return [undefined];
  // A load balancer has node ports too.
  return ["NodePort", ...addresses, ...sources.map((range) => `from ${range}`)];
}
