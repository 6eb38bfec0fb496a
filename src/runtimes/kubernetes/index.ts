import * as options from "../../generated/kubernetes-options.js";
import type { Runtime } from "../runtime.js";
import { ACCEPTS } from "./facts.js";
import { planKubernetes } from "./plan.js";

export const kubernetes: Runtime = {
  isolation: "container",
  imageKind: "container",
  credentials: ["KUBECONFIG"],
  options,
  accepts: ACCEPTS,
  suits: ["k8s", "cluster", "fleet", "pod"],
  lacksProxy:
    "the pod gets a network policy and no proxy, so nothing reads an HTTPS request or sets a header",
  plan: planKubernetes,
  takesWork: true,
  driver: async () => (await import("./launch.js")).driver,
  isCloud: true,
  testedAgainst:
    "A real kubectl, kube-apiserver and etcd, in a `restricted` namespace, with a stand-in kubelet that runs pods in runc; no network plugin, and no Cilium.",
};
