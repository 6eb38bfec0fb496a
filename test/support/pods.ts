import { spawnSync } from "node:child_process";
import { stringify } from "yaml";

export const yaml = (...documents: object[]): string =>
  documents.map((each) => stringify(each, { aliasDuplicateObjects: false })).join("---\n");

const CLOSED = { runAsNonRoot: true, capabilities: { drop: ["ALL"] } };

/** A pod that grants nothing but its default egress. */
export const podTemplate = (spec = {}, container = {}) => ({
  metadata: { name: "agent", labels: { app: "agent" } },
  spec: {
    automountServiceAccountToken: false,
    containers: [{ name: "main", image: "agent:1", securityContext: CLOSED, ...container }],
    ...spec,
  },
});

export const pod = (spec = {}, container = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  ...podTemplate(spec, container),
});

export const resource = (kind: string, spec: object, metadata = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name: "other", ...metadata },
  spec,
});

export const policy = (spec = {}, metadata = {}) => ({
  ...resource("NetworkPolicy", { podSelector: {}, policyTypes: ["Egress"], ...spec }, metadata),
  apiVersion: "networking.k8s.io/v1",
});

export const context = (changes: object) => ({ securityContext: { ...CLOSED, ...changes } });

/** The real tool. It reaches no cluster and no network for a folder of local files. */
export const kustomize = (argument: string) =>
  spawnSync("kubectl", ["kustomize", argument], { encoding: "utf8" });

export const kustomizeLack = () =>
  kustomize("--help").status === 0 ? undefined : "kubectl is missing";
