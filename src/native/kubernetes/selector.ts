import type { Setting } from "../setting.js";
import type { Pod } from "./pod.js";

/** Undefined where a part of the selector or a label cannot be read. */
export type Match = boolean | undefined;

export function selects(selector: Setting, labels: Pod["labels"]): Match {
  const terms = selector.entries().flatMap(([key, value]): Match[] => {
    if (key === "matchLabels") return [hasLabels(value, labels)];
    if (key === "matchExpressions") return value.items().map((item) => satisfies(item, labels));
    return [value.doubt("a key of a selector")];
  });
  return selector.isGiven && selector.node?.kind !== "map" ? undefined : allOf(terms);
}

export function hasLabels(wanted: Setting, labels: Pod["labels"]): Match {
  return allOf(wanted.entries().map(([key, value]) => isAmong(key, [value.text()], labels)));
}

function allOf(terms: readonly Match[]): Match {
  if (terms.includes(false)) return false;
  return terms.includes(undefined) ? undefined : true;
}

/** A pod's labels, with those that Cilium adds. */
export function ciliumIdentity({ labels, resource, spec }: Pod): Pod["labels"] {
  return new Map(labels)
    .set("io.kubernetes.pod.namespace", resource.namespace)
    .set("io.cilium.k8s.namespace.labels.kubernetes.io/metadata.name", resource.namespace)
    .set("io.cilium.k8s.policy.serviceaccount", spec.get("serviceAccountName").text() ?? "default");
}

/** Cilium lets a key name its source. */
export const labelName = (key: string): string => key.replace(/^(?:k8s|any):/, "");

function isAmong(
  key: string,
  values: readonly (string | undefined)[],
  labels: Pod["labels"],
): Match {
  if (!labels.has(labelName(key))) return false;
  const value = labels.get(labelName(key));
  if (value !== undefined && values.includes(value)) return true;
  return value === undefined || values.includes(undefined) ? undefined : false;
}

function satisfies(expression: Setting, labels: Pod["labels"]): Match {
  const key = expression.get("key").text();
  if (key === undefined) return undefined;
  const values = expression.get("values").items();
  const among = isAmong(
    key,
    values.map((value) => value.text()),
    labels,
  );
  const operator = expression.get("operator");
  switch (operator.text()) {
    case "In":
      return among;
    case "NotIn":
      return among === undefined ? undefined : !among;
    case "Exists":
      return labels.has(labelName(key));
    case "DoesNotExist":
      return !labels.has(labelName(key));
    default:
      return operator.doubt("an operator");
  }
}
