import type { Node } from "../../document/node.js";
import { parseDocument, type TextFile } from "../../document/read.js";
import { parseYamlStream } from "../../document/yaml-stream.js";
import type { Fault } from "../../finding/finding.js";
import type { Place, SourceFile } from "../../finding/place.js";
import { holdsSecret, mask } from "../../finding/secrets.js";
import { type Resource, resourcesIn, textAt } from "./resource.js";

export interface Manifest {
  readonly file: SourceFile;
  readonly documents: readonly Node[];
  readonly resources: readonly Resource[];
  readonly problems: readonly Fault[];
  /** Where it holds the values of secrets. */
  readonly hidden: readonly Place[];
  /** It cannot be parsed because it is a template. */
  readonly isUnrendered?: boolean;
  /** Its end was not read, and is not in its text. */
  readonly isCut?: boolean;
}

export function parseManifestText(source: TextFile, isJson: boolean): Manifest {
  const { file, root, problems } = parseDocument(source, isJson ? "json" : parseYamlStream);
  if (root.kind === "unreadable") {
    file.text = file.text.replace(
      /(\bvalue["']?[ \t]*:)(.*)/g,
      (_, key: string, value: string) => key + mask(value, [{ start: 1, end: value.length }]),
    );
    const unrendered = problems.some(isPastLimit) ? undefined : templateFault(file);
    const faults = unrendered ? [unrendered] : problems;
    return {
      file,
      documents: [],
      resources: [],
      problems: faults,
      hidden: [],
      isUnrendered: !!unrendered,
    };
  }
  const hidden = secretValues(root);
  file.text = mask(file.text, hidden);
  const documents = (root.kind === "list" && !isJson ? root.items : [root]).filter(
    (node) => node.kind !== "scalar" || node.value !== null,
  );
  return { file, documents, resources: resourcesIn(root), problems, hidden };
}

export const isPastLimit = ({ message }: Fault): boolean =>
  /larger than|50,000 values|a million values/.test(message);

/** Where a template's first action opens, outside a comment. */
export function firstAction(text: string): number | undefined {
  return /^[^#\n]*?(\{\{)/dm.exec(text)?.indices?.[1]?.[0];
}

function templateFault(file: SourceFile): Fault | undefined {
  const start = /^[^#\n{]*(\{\{)/dm.exec(file.text)?.indices?.[1]?.[0];
  if (start === undefined) return undefined;
  return {
    at: { file, start, end: start + 2 },
    message: "the file is an unrendered template, so what it grants is unknown",
    help: "Render it, and pipe the result into `sandpact audit -`.",
  };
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
