import { plainValue } from "../../document/node.js";
import { keysOf } from "./neighbours.js";
import type { Pod } from "./pod.js";
import { isDeployed, type Resource } from "./resource.js";

const ANY_NAMESPACE = "*";
/** Past this many under one key, resources that say the same are looked at once. */
const MOST_APART = 16;

/** Resources that differ only in their metadata, such as one deny-all policy in every folder. */
export type Twins = readonly Resource[];

/** Resources by what a pod must have for them to bear on it, so that no pod looks at them all. */
export class Index {
  readonly #byKey = new Map<string, Resource[]>();
  readonly #twins = new Map<string, Twins[]>();

  constructor(resources: Iterable<Resource>) {
    const versions = [...resources].flatMap((resource) =>
      Array.from(new Set([resource, resource.source ?? resource]), (version) => ({
        resource,
        namespace: version.kind.includes("Cluster") ? "" : (version.namespace ?? ""),
        selectors: keysOf(version),
      })),
    );
    const uses = new Map<string | undefined, number>();
    for (const [term] of versions.flatMap(({ selectors }) => selectors.flat()))
      uses.set(term, (uses.get(term) ?? 0) + 1);
    // A label that every selector asks for, such as a team's, tells none of them apart.
    const rarest = (demands: string[][]) =>
      demands.reduce((a, b) => ((uses.get(b[0]) ?? 0) < (uses.get(a[0]) ?? 0) ? b : a));
    for (const { resource, namespace, selectors } of versions) {
      for (const term of selectors.flatMap(rarest)) {
        for (const key of [`${namespace} ${term}`, `${ANY_NAMESPACE} ${term}`])
          this.#byKey.get(key)?.push(resource) ?? this.#byKey.set(key, [resource]);
      }
    }
  }

  find({ resource: { namespace } }: Pod, terms: readonly string[]): Twins[] {
    const namespaces = namespace ? [namespace, ""] : [ANY_NAMESPACE];
    const keys = terms.flatMap((term) => namespaces.map((each) => `${each} ${term}`));
    return [...new Set(keys)].flatMap((key) => this.#twinsAt(key));
  }

  #twinsAt(key: string): Twins[] {
    const resources = this.#byKey.get(key) ?? [];
    if (resources.length <= MOST_APART) return resources.map((each) => [each]);
    const known = this.#twins.get(key);
    if (known) return known;
    const groups = new Map<string, Resource[]>();
    for (const resource of resources) {
      const meaning = [resource, resource.source ?? resource].map(meaningOf).join();
      groups.get(meaning)?.push(resource) ?? groups.set(meaning, [resource]);
    }
    const twins = [...groups.values()];
    this.#twins.set(key, twins);
    return twins;
  }
}

function meaningOf(resource: Resource): string {
  const { kind, name, namespace, node } = resource;
  const settings = { ...(plainValue(node) as object), metadata: undefined };
  const named = /Policy$|Binding$|^Service$/.test(kind) ? "" : name;
  return JSON.stringify([kind, named, namespace, isDeployed(resource), settings]);
}
