import { decode } from "../../document/decode.js";
import { MAX_BYTES } from "../../document/limits.js";
import { childOf, type Node } from "../../document/node.js";
import { parseDocument, readText } from "../../document/read.js";
import { parseYamlStream } from "../../document/yaml-stream.js";
import type { Fault } from "../../finding/finding.js";
import type { Place, SourceFile } from "../../finding/place.js";
import { holdsSecret, mask } from "../../finding/secrets.js";
import type { Tree } from "../../source/tree.js";

export interface Resource {
  readonly kind: string;
  /** The API group, which is empty for the core one. */
  readonly group: string;
  readonly name: string;
  readonly namespace?: string;
  readonly node: Node;
  readonly at: Place;
}

export interface Manifest {
  readonly file: SourceFile;
  readonly resources: readonly Resource[];
  readonly problems: readonly Fault[];
}

export const isManifestName = (name: string): boolean => /\.(?:ya?ml|json)$/i.test(name);

/** A manifest past the limit is still looked at, so that it is reported and not passed over. */
const MOST_BYTES_SEARCHED = 32 * MAX_BYTES;

/**
 * Undefined if the file's text lacks an apiVersion or `sought`, so most files are never parsed. One
 * whose text cannot be had may be a manifest, and comes back with that problem.
 */
export function readManifest(tree: Tree, path: string, sought: RegExp): Manifest | undefined {
  const text = textToSearch(tree, path);
  if (text !== undefined && !(/\bapiVersion["']?\s*:/.test(text) && sought.test(text)))
    return undefined;
  const isJson = /\.json$/i.test(path);
  const { file, root, problems } = parseDocument(
    readText(tree, path),
    isJson ? "json" : parseYamlStream,
  );
  if (root.kind === "unreadable") {
    file.text = file.text.replace(
      /(\bvalue["']?[ \t]*:)(.*)/g,
      (_, key: string, value: string) => key + mask(value, [{ start: 1, end: value.length }]),
    );
    const unrendered = templateFault(file);
    return { file, resources: [], problems: unrendered ? [unrendered] : problems };
  }
  file.text = mask(file.text, secretValues(root));
  return { file, resources: resourcesIn(root), problems };
}

function textToSearch(tree: Tree, path: string): string | undefined {
  try {
    const bytes = tree.read(path, MOST_BYTES_SEARCHED);
    return bytes && decode(bytes).text;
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

function textAt(node: Node | undefined, ...path: string[]): string | undefined {
  const found = path.reduce(childOf, node);
  return found?.kind === "scalar" && found.value !== null ? found.text.trim() : undefined;
}

function resourcesIn(node: Node, listed = ""): Resource[] {
  if (node.kind === "list") return node.items.flatMap((item) => resourcesIn(item, listed));
  // The items of a typed list, such as PodList, need not repeat their kind.
  const kind = textAt(node, "kind") ?? listed;
  const items = childOf(node, "items");
  if (kind.endsWith("List") && items) return resourcesIn(items, kind.slice(0, -"List".length));
  if (node.kind !== "map" || (kind === "" && !node.entries.has("apiVersion"))) return [];
  const metadata = childOf(node, "metadata");
  return [
    {
      kind,
      group: /^(.*)\//.exec(textAt(node, "apiVersion") ?? "")?.[1] ?? "",
      name: textAt(metadata, "name") ?? textAt(metadata, "generateName") ?? "",
      namespace: textAt(metadata, "namespace") || undefined,
      node,
      at: childOf(node, "kind")?.place ?? node.place,
    },
  ];
}

/** Kubernetes writes a secret's name and its value under two keys, which the common masking cannot pair. */
function secretValues(node: Node): Place[] {
  if (node.kind === "list") return node.items.flatMap(secretValues);
  if (node.kind !== "map") return [];
  const hidden = [
    ...(textAt(node, "kind") === "Secret" ? ["data", "stringData"] : []),
    ...(holdsSecret(textAt(node, "name") ?? "", textAt(node, "value")) ? ["value"] : []),
  ];
  return [...node.entries].flatMap(([name, { node: child }]) => {
    if (!hidden.includes(name)) return secretValues(child);
    return child.kind === "scalar" && child.anchor ? [child.anchor] : [child.place];
  });
}
