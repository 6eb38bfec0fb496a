import { basename, dirname, join, posix } from "node:path";
import { whyUnreadable } from "../../document/read.js";
import { Invalid } from "../../envelope/invalid.js";
import { findSecrets } from "../../finding/secrets.js";
import { quote } from "../../finding/words.js";
import { sourcesIn } from "../../native/docker/dockerfile.js";
import type { NativeBuild, ReadContext } from "../../native/sandbox.js";
import {
  type ContextFile,
  contextFiles,
  isOwnFile,
  textOfFile,
} from "../../registry/build-context.js";
import { pathsMatching } from "../../source/glob.js";
import { isWithin, labelOf, type Tree } from "../../source/tree.js";

const MOST_SOURCES = 200;
const ENV_FILE = /(?:^|\/)\.env(?:\.[^/]*)?$/;

/** A build, as the files of a template's folder. */
export interface Carried {
  readonly dockerfile: string;
  readonly files: readonly ContextFile[];
  /** Why each thing that the Dockerfile copies is not among them. */
  readonly missing: readonly string[];
}

/** The Dockerfile and what it copies. Undefined if not even the Dockerfile can be carried. */
export function carry(build: NativeBuild, { tree, root }: ReadContext): Carried | undefined {
  const { context } = build;
  if (!isWithin(context, root) || !isWithin(build.dockerfile, root)) return undefined;
  const original = fileAt(tree, build.dockerfile);
  const sources = original && !holdsSecret(original) && sourcesIn(textOfFile(original));
  if (!sources || sources.length > MOST_SOURCES) return undefined;

  const { files, missing } = copied(sources, context, { tree, root });
  const ignore =
    fileAt(tree, `${build.dockerfile}.dockerignore`) ??
    fileAt(tree, join(context, ".dockerignore"));
  if (ignore) files.set(".dockerignore", { ...ignore, path: ".dockerignore" });
  const dockerfile = isWithin(build.dockerfile, context)
    ? labelOf({ cwd: context }, build.dockerfile)
    : `imported.${basename(build.dockerfile)}`;
  files.set(dockerfile, { ...original, path: dockerfile });
  return { dockerfile, files: [...files.values()], missing };
}

function fileAt(tree: Tree, path: string): ContextFile | undefined {
  if (tree.kind(path) !== "file") return undefined;
  const files = contextFiles(tree, dirname(path), (each) => each === path);
  return files instanceof Invalid ? undefined : files[0];
}

function holdsSecret(file: ContextFile): boolean {
  return ENV_FILE.test(file.path) || findSecrets(textOfFile(file)).length > 0;
}

function copied(sources: readonly string[], context: string, where: ReadContext) {
  const files = new Map<string, ContextFile>();
  const missing = new Map<string, string>();
  for (const source of sources) {
    const found = filesOf(source, context, where);
    if (found instanceof Invalid) {
      missing.set(source, found.reason);
      continue;
    }
    for (const name of found.reserved) missing.set(name, "a template keeps that name for itself");
    for (const file of found.files) {
      if (holdsSecret(file)) missing.set(file.path, "it may hold a secret");
      else files.set(file.path, file);
    }
  }
  return {
    files,
    missing: Array.from(missing, ([name, why]) => `${quote(name)} is not carried: ${why}`),
  };
}

function filesOf(source: string, context: string, { tree, root }: ReadContext) {
  // As for the builder, no path leaves the context.
  const pattern = posix.resolve("/", source).slice(1) || "*";
  if (pattern === "*" && context === root)
    return new Invalid("it is the whole project, which `sandpact run` brings to the sandbox");
  let names: string[];
  try {
    names = pathsMatching(tree, pattern, { cwd: context, dot: true });
  } catch (error) {
    return new Invalid(whyUnreadable(error));
  }
  const paths = names.map((name) => join(context, name));
  const isWanted = (path: string) =>
    paths.some((each) => isWithin(path, each) || isWithin(each, path));
  const files = contextFiles(tree, context, isWanted);
  if (files instanceof Invalid) return files;
  const reserved = names.filter(isOwnFile);
  if (files.length + reserved.length > 0) return { files, reserved };
  return new Invalid("it matches no file, or only what git ignores");
}
