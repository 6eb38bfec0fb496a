import { basename } from "node:path";
import { movedNode } from "../../document/moved.js";
import type { Node } from "../../document/node.js";
import { type Place, SourceFile } from "../../finding/place.js";
import { mask } from "../../finding/secrets.js";
import type { Tree } from "../../source/tree.js";
import { parseManifest } from "../kubernetes/manifest.js";
import { type Manifest, parseManifestText } from "../kubernetes/parse.js";
import { textAt } from "../kubernetes/resource.js";

export const KUSTOMIZATION_FILES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/** Undefined for another kind of file under such a name, as Flux's own Kustomization often is. */
export function readKustomization(tree: Tree, path: string): Manifest | undefined {
  if (!KUSTOMIZATION_FILES.includes(basename(path))) return undefined;
  const manifest = parseManifest(tree, path);
  const [top, another] = manifest.documents;
  const isOwnKind = ["Kustomization", "Component"].includes(textAt(top, "kind") || "Kustomization");
  if (!isOwnKind || textAt(top, "apiVersion")?.includes("fluxcd.io")) return undefined;
  if (!another) return manifest;
  const message = "a kustomization is one document, and this file holds several";
  const problem = { at: another.place, message, help: "Move this one to a file of its own." };
  return { ...manifest, problems: [...manifest.problems, problem] };
}

/** Parses a patch that is written inside a kustomization, with places in that file. */
export function parseInline(scalar: Node): Pick<Manifest, "documents" | "problems"> {
  const { file } = scalar.place;
  const text = scalar.kind === "scalar" ? (scalar.unmasked ?? scalar.text) : "";
  const inner = new SourceFile(file.path, file.label, text);
  const { documents, problems, hidden } = parseManifestText({ file: inner }, false);
  const moved = mover(inner, scalar.place);
  file.text = mask(file.text, hidden.map(moved));
  return {
    documents: documents.map((each) => movedNode(each, moved)),
    problems: problems.map((problem) => ({ ...problem, at: moved(problem.at), related: [] })),
  };
}

/** The lines of a `|` block end where the file's do. In any other style, the whole text is the place. */
function mover(inner: SourceFile, outer: Place): (place: Place) => Place {
  const written = outer.file.text.slice(outer.start, outer.end);
  // The lines are counted, since the `|` is masked too where the block holds a secret.
  const lines = (text: string) => text.trimEnd().split("\n").length;
  if (lines(written) !== lines(inner.text) + 1) return () => outer;
  const lineEnds = (text: string) => Array.from(`${text}\n`.matchAll(/\n/g), ({ index }) => index);
  const [inside, outside] = [lineEnds(inner.text), lineEnds(written)];
  const offsetOf = (offset: number) => {
    const { line } = inner.position(offset);
    return outer.start + (outside[line] ?? written.length) - (inside[line - 1] ?? offset) + offset;
  };
  return ({ start, end }) => ({ file: outer.file, start: offsetOf(start), end: offsetOf(end) });
}
