import { largeFileMayHaveKey, textToSearch } from "../../document/large.js";
import { MAX_BUNDLE_BYTES } from "../../document/limits.js";
import { readText } from "../../document/read.js";
import { isStdin } from "../../source/stdin.js";
import type { Tree } from "../../source/tree.js";
import { parseBundle } from "./bundle.js";
import { isPastLimit, type Manifest, parseManifestText } from "./parse.js";
import { ALL_TOPICS, type Topic, topicsIn } from "./topics.js";

export const isManifestName = (name: string): boolean =>
  isStdin(name) || /\.(?:ya?ml|json)$/i.test(name);

/** Each file is searched and parsed once, however many pods and kustomizations ask for it. */
export function oncePerFile<Value>(read: (tree: Tree, path: string) => Value) {
  const trees = new WeakMap<Tree, Map<string, Value>>();
  return (tree: Tree, path: string): Value => {
    const files = trees.get(tree) ?? new Map<string, Value>();
    const value = files.get(path) ?? read(tree, path);
    trees.set(tree, files.set(path, value));
    return value;
  };
}

/** A file whose text cannot be had may be about anything, and stdin was given to be read. */
export const topicsOf = oncePerFile((tree, path): readonly Topic[] => {
  if (isStdin(path)) return ALL_TOPICS;
  try {
    const text = textToSearch(tree, path);
    if (text !== undefined) return topicsIn(text);
    return largeFileMayHaveKey(tree, path, ["apiVersion"]) ? ALL_TOPICS : [];
  } catch {
    return ALL_TOPICS;
  }
});

export const parseManifest = oncePerFile((tree, path): Manifest => {
  const source = readText(tree, path);
  const isJson = /\.json$/i.test(path);
  // What a pipe brings has no name to tell its syntax by, and may be several JSON objects.
  const mayBeStream = isStdin(path) && /^\s*\{/.test(source.file.text);
  const whole = parseManifestText(source, isJson);
  if (!whole.problems.some((problem) => mayBeStream || isPastLimit(problem))) return whole;
  const large = readText(tree, path, MAX_BUNDLE_BYTES);
  return large.failure ? parseManifestText(large, isJson) : parseBundle(large.file);
});

/** Undefined if the file's text is not about the topic, so most files are never parsed. */
export function readManifest(tree: Tree, path: string, topic: Topic): Manifest | undefined {
  return topicsOf(tree, path).includes(topic) ? parseManifest(tree, path) : undefined;
}
