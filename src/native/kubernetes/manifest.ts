import { decode } from "../../document/decode.js";
import { MAX_BYTES } from "../../document/limits.js";
import type { Node } from "../../document/node.js";
import { parseDocument, readText, type TextFile } from "../../document/read.js";
import { parseYamlStream } from "../../document/yaml-stream.js";
import type { Fault } from "../../finding/finding.js";
import type { Place, SourceFile } from "../../finding/place.js";
import { holdsSecret, mask } from "../../finding/secrets.js";
import { STDIN } from "../../source/stdin.js";
import type { Tree } from "../../source/tree.js";
import { type Resource, resourcesIn, textAt } from "./resource.js";
import { ALL_TOPICS, type Topic, topicsIn } from "./topics.js";

export interface Manifest {
  readonly file: SourceFile;
  readonly documents: readonly Node[];
  readonly resources: readonly Resource[];
  readonly problems: readonly Fault[];
  /** Where it holds the values of secrets. */
  readonly hidden: readonly Place[];
}

export const isManifestName = (name: string): boolean =>
  name === STDIN || /\.(?:ya?ml|json)$/i.test(name);

/** A manifest past the limit is still looked at, so that it is reported and not passed over. */
const MOST_BYTES_SEARCHED = 32 * MAX_BYTES;

/** Each file is searched and parsed once, however many pods and kustomizations ask for it. */
function oncePerFile<Value>(read: (tree: Tree, path: string) => Value) {
  const trees = new WeakMap<Tree, Map<string, Value>>();
  return (tree: Tree, path: string): Value => {
    const files = trees.get(tree) ?? new Map<string, Value>();
    const value = files.get(path) ?? read(tree, path);
    trees.set(tree, files.set(path, value));
    return value;
  };
}

/** A file whose text cannot be had may be about anything. */
export const topicsOf = oncePerFile((tree, path) => {
  const text = textToSearch(tree, path);
  return text === undefined ? ALL_TOPICS : topicsIn(text);
});

export const parseManifest = oncePerFile((tree, path) =>
  parseManifestText(readText(tree, path), /\.json$/i.test(path)),
);

/** Undefined if the file's text is not about the topic, so most files are never parsed. */
export function readManifest(tree: Tree, path: string, topic: Topic): Manifest | undefined {
  return topicsOf(tree, path).includes(topic) ? parseManifest(tree, path) : undefined;
}

export function parseManifestText(source: TextFile, isJson: boolean): Manifest {
  const { file, root, problems } = parseDocument(source, isJson ? "json" : parseYamlStream);
  if (root.kind === "unreadable") {
    file.text = file.text.replace(
      /(\bvalue["']?[ \t]*:)(.*)/g,
      (_, key: string, value: string) => key + mask(value, [{ start: 1, end: value.length }]),
    );
    const unrendered = templateFault(file);
    const faults = unrendered ? [unrendered] : problems;
    return { file, documents: [], resources: [], problems: faults, hidden: [] };
  }
  const hidden = secretValues(root);
  file.text = mask(file.text, hidden);
  const documents = (root.kind === "list" && !isJson ? root.items : [root]).filter(
    (node) => node.kind !== "scalar" || node.value !== null,
  );
  return { file, documents, resources: resourcesIn(root), problems, hidden };
}

function textToSearch(tree: Tree, path: string): string | undefined {
  try {
    const bytes = tree.read(path, MOST_BYTES_SEARCHED);
    if (!bytes) return undefined;
    const { text, fault } = decode(bytes);
    // A text with a NUL comes back blank, yet kubectl applies the documents before it.
    return fault ? text + Buffer.from(bytes).toString("latin1") : text;
  } catch {
    return undefined;
  }
}

function templateFault(file: SourceFile): Fault | undefined {
  const action = /^[^#\n{]*(\{\{)/dm.exec(file.text)?.indices?.[1];
  return (
    action && {
      at: { file, start: action[0], end: action[1] },
      message: "the file is an unrendered template, so what it grants is unknown",
      help: "Render it, as with `helm template`, and audit the result.",
    }
  );
}

/** Kubernetes writes a secret's name and its value under two keys, which the common masking cannot pair. */
function secretValues(node: Node): Place[] {
  if (node.kind === "list") return node.items.flatMap(secretValues);
  if (node.kind !== "map") return [];
  const hidden = [
    "literals", // of a kustomization's generators
    ...(textAt(node, "kind") === "Secret" ? ["data", "stringData"] : []),
    ...(holdsSecret(textAt(node, "name") ?? "", textAt(node, "value")) ? ["value"] : []),
  ];
  return [...node.entries].flatMap(([name, { node: child }]) => {
    if (!hidden.includes(name)) return secretValues(child);
    return child.kind === "scalar" && child.anchor ? [child.anchor] : [child.place];
  });
}
