import { join, posix, win32 } from "node:path";
import type { Node } from "../document/node.js";
import { Invalid } from "../envelope/invalid.js";
import { SourceFile } from "../finding/place.js";
import { maskSecrets } from "../finding/secrets.js";
import { didYouMean, quote } from "../finding/words.js";
import type { BaseImage } from "../generated/types.js";
import { labelOf } from "../source/tree.js";
import {
  type BuildContext,
  type ContextFile,
  contextFiles,
  digestOf,
  isOwnFile,
  textOfFile,
} from "./build-context.js";
import { lineage, type Template } from "./template.js";

/** An image that has a name to boot it by. */
export type NamedImage = BaseImage & { source: string };

/**
 * What a gate names: the reference as written, or the digest of a Dockerfile's context. Undefined
 * for the runtime's default. Invalid if it cannot be told, which no gate matches.
 */
export function imageOf(template: Template): string | Invalid | undefined {
  const image = template.fields.get("baseImage");
  if (image.isAbsent) return undefined;
  if (!image.isGiven()) return new Invalid("baseImage cannot be read");
  const context = contextOf(template);
  if (context) return context instanceof Invalid ? context : context.digest;
  const { source, tag, digest } = image.value;
  return `${source}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;
}

/** Undefined for a Dockerfile, whose image each runtime names in its own way. */
export function namedImageOf({ fields }: Template): NamedImage | undefined {
  const image = fields.get("baseImage").value;
  return image?.source === undefined ? undefined : { ...image, source: image.source };
}

/** By the node that names the Dockerfile: children share it, and every new reading has its own. */
const contexts = new WeakMap<Node, BuildContext | Invalid>();

/** Undefined unless the template names a Dockerfile. A child has its parent's context. */
export function contextOf(template: Template): BuildContext | Invalid | undefined {
  const { node, value, place } = template.fields.get("baseImage").get("dockerfile");
  if (!node || value === undefined) return undefined;
  const declarer = [...lineage(template)].find(({ file }) => file === place.file) ?? template;
  const context = contexts.get(node) ?? readContext(declarer, value);
  contexts.set(node, context);
  return context;
}

/** A file of the context as findings show it, with its secrets masked. */
export function shownFile(
  { home }: Template,
  { folder }: BuildContext,
  file: ContextFile,
): SourceFile {
  const path = join(folder.path, file.path);
  return new SourceFile(path, labelOf(home.tree, path), maskSecrets(textOfFile(file)));
}

function readContext({ folder, home }: Template, written: string): BuildContext | Invalid {
  const path = posix.normalize(written);
  const refused = (why: string) => new Invalid(`the Dockerfile ${quote(written)} ${why}`);
  if (win32.isAbsolute(path) || path.split("/")[0] === "..")
    return refused("is outside the template's folder");
  if (isOwnFile(path)) return refused("is one of the template's own files, which no build is sent");
  const files = contextFiles(home.tree, folder.path);
  if (files instanceof Invalid) return files;
  const dockerfile = files.find((file) => file.path === path);
  if (dockerfile) return { folder, dockerfile, files, digest: digestOf(path, files) };
  const kind = home.tree.kind(join(folder.path, path));
  if (kind === "folder") return refused("is a folder");
  const paths = files.map((file) => file.path);
  const hint = didYouMean(path, paths);
  return refused(kind && !hint ? "is ignored by git" : `is not in the template's folder${hint}`);
}

/** The template's id for people, and 160 bits of a digest. It suits every builder. */
export function builtName({ folder }: BuildContext, digest: string, separator: ":" | "-"): string {
  const words =
    folder.id
      .toLowerCase()
      .slice(0, 48)
      .match(/[a-z\d]+/g) ?? [];
  return ["sandpact", ...words].join("-") + separator + digest.replace("sha256:", "").slice(0, 40);
}
