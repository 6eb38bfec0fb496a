import { execFileSync } from "node:child_process";
import type { CiliumPolicy, NetworkPolicy } from "../../../src/runtimes/kubernetes/manifests.js";
import type { Network } from "../../support/network.js";
import { type Opening, startFilter } from "../filter.js";
import type { ControlPlane } from "./control-plane.js";
import { NODE_PATH, type PodObject } from "./node.js";

/** A network plugin that joins a pod to the test network's far host. */
export interface Plugin {
  readonly network: Network;
  /** Plays one that keeps a policy's addresses and names, and not its ports. */
  readonly ignoresPorts?: boolean;
}

let links = 0;

/** Enforces the egress of the stored policies that select the pod. It gives what stops that. */
export async function plugIn(plugin: Plugin, api: ControlPlane, pod: PodObject, pid: number) {
  const enter = ["nsenter", `--target=${pid}`, "--net"];
  const [link, subnet] = [`pod${++links}`, `10.245.${links}`];
  ip(plugin.network.onFar, [
    `link add ${link} type veth peer name eth1 netns ${pid}`,
    `addr add ${subnet}.1/24 dev ${link}`,
    `link set ${link} up`,
  ]);
  ip(enter, [
    "link set lo up",
    `addr add ${subnet}.2/24 dev eth1`,
    "link set eth1 up",
    `route replace default via ${subnet}.1`,
  ]);
  const openings = await openingsFor(api, pod);
  const kept = openings.map((each) => (plugin.ignoresPorts ? { ...each, ports: [] } : each));
  return startFilter(enter, kept);
}

function ip([command = "", ...prefix]: readonly string[], lines: readonly string[]): void {
  const options = { env: { PATH: NODE_PATH }, input: `${lines.join("\n")}\n` };
  execFileSync(command, [...prefix, "ip", "-batch", "-"], options);
}

async function openingsFor(api: ControlPlane, { metadata }: PodObject): Promise<Opening[]> {
  const stored = async <Policy>(group: string, kind: string) => {
    const path = `/apis/${group}/namespaces/${metadata.namespace}/${kind}`;
    return (await api.ask<{ items: Policy[] }>("GET", path)).items;
  };
  const selects = ({ matchLabels }: NetworkPolicy["spec"]["podSelector"]) =>
    Object.entries(matchLabels).every(([key, value]) => metadata.labels[key] === value);
  const numbers = (ports: readonly { port: number | string }[] = []) =>
    ports.map(({ port }) => Number(port));

  const ranges = (await stored<NetworkPolicy>("networking.k8s.io/v1", "networkpolicies"))
    .flatMap(({ spec }) => (selects(spec.podSelector) && spec.egress) || [])
    .flatMap(({ to, ports }) =>
      to.flatMap((peer) =>
        "ipBlock" in peer ? { cidr: peer.ipBlock.cidr, ports: numbers(ports) } : [],
      ),
    );
  const names = (await stored<CiliumPolicy>("cilium.io/v2", "ciliumnetworkpolicies"))
    .flatMap(({ spec }) => (selects(spec.endpointSelector) ? spec.egress : []))
    .flatMap(({ toFQDNs = [], toPorts }) =>
      toFQDNs.flatMap((match) =>
        "matchName" in match ? { name: match.matchName, ports: numbers(toPorts?.[0].ports) } : [],
      ),
    );
  return [...ranges, ...names];
}
