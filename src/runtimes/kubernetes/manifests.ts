// The parts of the Kubernetes and Cilium APIs that sandpact writes.

export type StringMap = Readonly<Record<string, string>>;

export interface Metadata {
  readonly name: string;
  readonly namespace?: string;
  readonly labels: StringMap;
  readonly annotations?: StringMap;
  readonly ownerReferences?: readonly Owner[];
}

export type Owner = Readonly<Record<"apiVersion" | "kind" | "name" | "uid", string>>;

interface Resource<Version, Kind, Body> {
  readonly apiVersion: Version;
  readonly kind: Kind;
  readonly metadata: Metadata;
  readonly spec: Body;
}

interface Selector {
  readonly matchLabels: StringMap;
}

export interface PolicyPort {
  readonly protocol: "TCP" | "UDP";
  readonly port: number;
}

export type Peer =
  | { readonly ipBlock: { readonly cidr: string; readonly except?: readonly string[] } }
  | { readonly namespaceSelector: Selector; readonly podSelector: Selector };

/** An empty list of peers or ports would mean all of them, so the types allow none. */
export type Filled<Item> = readonly [Item, ...Item[]];

export interface EgressRule {
  readonly to: Filled<Peer>;
  readonly ports?: Filled<PolicyPort>;
}

export type NetworkPolicy = Resource<
  "networking.k8s.io/v1",
  "NetworkPolicy",
  {
    readonly podSelector: Selector;
    readonly policyTypes: readonly ["Ingress", "Egress"];
    readonly ingress: readonly { readonly ports: Filled<PolicyPort> }[];
    readonly egress: readonly EgressRule[];
  }
>;

export type NameMatch = { readonly matchName: string } | { readonly matchPattern: string };

export interface CiliumRule {
  readonly toFQDNs?: Filled<NameMatch>;
  readonly toEndpoints?: Filled<Selector>;
  readonly toPorts?: Filled<{
    readonly ports: readonly { readonly port: string; readonly protocol: "TCP" | "ANY" }[];
    readonly rules?: { readonly dns: readonly NameMatch[] };
  }>;
}

export type CiliumPolicy = Resource<
  "cilium.io/v2",
  "CiliumNetworkPolicy",
  { readonly endpointSelector: Selector; readonly egress: readonly CiliumRule[] }
>;

/** Only the API server judges its body, which no code here reads. */
export type Pod = Resource<"v1", "Pod", object>;

export interface Manifests {
  readonly apiVersion: "v1";
  readonly kind: "List";
  /** In the order in which they must be created. */
  readonly items: readonly (NetworkPolicy | CiliumPolicy | Pod)[];
}

/** On the NetworkPolicy of a sandbox that has a CiliumNetworkPolicy of the same name. */
export const HAS_CILIUM_POLICY = "sandpact.cilium";

export const CONTAINER = "sandbox";
