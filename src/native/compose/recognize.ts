// Compose takes a file of any name, and many other tools have a key named `services` too.
import { basename, dirname, join } from "node:path";
import { BINARY_TAG, keyFinder } from "../../document/key-search.js";
import { largeFileMayHaveKey, textToSearch } from "../../document/large.js";
import type { Node } from "../../document/node.js";
import { topKeys } from "../../document/outline.js";
import type { Tree } from "../../source/tree.js";
import { itemsOf, membersOf, textOf, valueAt } from "../docker/nodes.js";
import { KNOWN_KEYS } from "./service.js";

export const COMPOSE_NAME = /(?:^|[._-])compose(?:[._-].*)?\.ya?ml$/i;
export const DEFAULT_NAME = /^(?:docker-)?compose\.ya?ml$/i;
export const DATA_NAME = /\.(?:ya?ml|json)$/i;

/** What services refer to by name. An overlay may change these alone. */
export const DEFINITIONS = ["volumes", "networks", "secrets", "configs"];
const SECTIONS = ["services", "include", ...DEFINITIONS];
const searchForSections = keyFinder(SECTIONS);

/** Compose refuses a file with any other key at its top. */
const isOwnTopKey = (name: string) =>
  SECTIONS.includes(name) || /^(?:version|name|models|x-.*|<<)$/.test(name);

/** Of CI systems, Kubernetes, Serverless and Symfony. Helm's values are in camel case. */
const OTHER_TOOLS =
  /^(?:stages|steps|jobs|pipelines?|script|workflow|variables|default|on|kind|image|provider|parameters|imports|global|recipe|.*[a-z][A-Z].*)$/;

const TELLING_KEY =
  /\b(?:privileged|cap_add|cap_drop|security_opt|network_mode|container_name|env_file|depends_on|mem_limit|userns_mode|volumes_from|use_api_socket|stdin_open)["']?\s*:|docker\.sock|\b(?:pid|ipc|uts|cgroup)["']?\s*:\s*["']?host\b|\bdevices["']?\s*:\s*[-[]\s*["']?\/dev\//;

/** One stray key, such as a misspelling, does not hide a file that has what only compose has. */
function mayBeTop(names: readonly string[], text: string): boolean {
  const foreign = names.filter((name) => !isOwnTopKey(name));
  if (foreign.length === 0) return true;
  return (
    names.includes("services") &&
    !foreign.some((name) => OTHER_TOOLS.test(name)) &&
    TELLING_KEY.test(text)
  );
}

/** The text of a file that is worth parsing as compose. Most are passed over here, unparsed. */
export function likelyText(tree: Tree, path: string): string | undefined {
  let text: string | undefined;
  try {
    text = textToSearch(tree, path);
  } catch {
    // The reader of manifests reports every YAML or JSON file that cannot be opened.
    return undefined;
  }
  if (text === undefined)
    return largeFileMayHaveKey(tree, path, ["services"]) ? TOO_LARGE : undefined;
  if (!searchForSections()(text)) return undefined;
  const names = topKeys(text)?.map(({ name }) => name);
  const isLikely =
    !names || (names.some((name) => SECTIONS.includes(name)) && mayBeTop(names, text));
  return isLikely ? text : undefined;
}

/** Stands for a text that is past searching, and so may be anything. */
const TOO_LARGE = "\0";

/** Whether a file whose name does not say so is a compose file. `text` is its `likelyText`. */
export function isCompose(root: Node, text: string, tree: Tree): boolean {
  if (root.kind === "unreadable")
    return text === TOO_LARGE || looksLikeCompose(text) || isDisguised(text);
  if (text.search(HIDDEN_BREAK) >= 0 && looksLikeCompose(text)) return true;
  const names = membersOf(root).map(({ name }) => name);
  if (!mayBeTop(names, text)) return false;
  const isStrict = names.every(isOwnTopKey);
  const services = membersOf(valueAt(root, "services"));
  if (services.length === 0) return isStrict && includesFiles(root);

  const keys = services.flatMap(({ node }) =>
    node.kind === "map" ? [...node.entries.keys()] : [],
  );
  const known = keys.filter((key) => KNOWN_KEYS.has(key) || key.startsWith("x-")).length;
  const isMisshapen = services.some(
    ({ name, node }) => !/^[\w.-]+$/.test(name) || valueAt(node, "image")?.kind === "map",
  );
  const isTelling = TELLING_KEY.test(text);
  if (
    known === 0 ||
    (isHelmValues(root.place.file.path, tree) && !isTelling && !bindsAPath(services))
  )
    return false;
  if (isStrict && known === keys.length && !isMisshapen) return true;
  // Compose would refuse it as it stands, or it has keys that are newer than ours.
  const runs = services.some(
    ({ node }) => textOf(valueAt(node, "image")) ?? valueAt(node, "build"),
  );
  return runs && known * 2 > keys.length && (isTelling || bindsAPath(services));
}

const bindsAPath = (services: readonly { node: Node }[]) =>
  services.some(({ node }) =>
    itemsOf(valueAt(node, "volumes")).some((item) =>
      /^[./~$]/.test(textOf(valueAt(item, "source") ?? item) ?? ""),
    ),
  );

const isHelmValues = (path: string, tree: Tree) =>
  /(?:^|[._-])values[._-]/i.test(basename(path)) ||
  tree.kind(join(dirname(path), "Chart.yaml")) === "file";

/** A list of bare names may be GitLab's, and the files that it names are found by themselves. */
const includesFiles = (root: Node) =>
  itemsOf(valueAt(root, "include")).some(
    (item) => valueAt(item, "path") ?? textOf(item)?.startsWith("oci://"),
  );

/** Whether all that a file holds is volumes, networks and the like, as an overlay may. */
export function onlyDefines(root: Node): boolean {
  const names = membersOf(root).map(({ name }) => name);
  return (
    names.every(isOwnTopKey) &&
    membersOf(valueAt(root, "services")).length === 0 &&
    DEFINITIONS.some((section) => membersOf(valueAt(root, section)).length > 0)
  );
}

const SERVICES_AT_TOP = /^["']?services["']?[ \t]*:[ \t]*(?:[{&!#]|\n(?!\s*- ))/m;
const SERVICES_IN_FLOW = /[{,]\s*["']?services["']?\s*:\s*\{/;
const HIDDEN_BREAK = /[\u0085\u2028\u2029]/g;
const USUAL_KEY =
  /[\s{,"'](?:image["']?[ \t]*:[ \t]*[^\s{]|(?:build|volumes|ports|environment|extends|networks|devices|pid)["']?[ \t]*:)/;
const OF_SYMFONY = /^\s{1,16}(?:_defaults|class|arguments|autowire):/m;

/** Its key is there, though not as people write it. */
const isDisguised = (text: string) =>
  !/\bservices["']?[ \t]*:/.test(text) &&
  (TELLING_KEY.test(text) || BINARY_TAG.test(text)) &&
  keyFinder(["services"])()(text);

/** For a text that cannot be parsed. */
function looksLikeCompose(written: string): boolean {
  const [, indent = "", first] = /^(?!---)( *)([^\s#])/m.exec(written) ?? [];
  const text = `\n${written.replace(HIDDEN_BREAK, "\n")}`.replaceAll(`\n${indent}`, "\n");
  const isFlow = first === "{" && !/^\s*\{[{%#]/.test(text);
  const names = Array.from(text.matchAll(/^([\w.-]+)[ \t]*:/gm), ([, name = ""]) => name);
  // A line that has lost its indentation looks like a key at the top.
  const tops = names.filter((name) => !KNOWN_KEYS.has(name));
  return (
    (isFlow ? SERVICES_IN_FLOW : SERVICES_AT_TOP).test(text) &&
    mayBeTop(tops, text) &&
    (TELLING_KEY.test(text) || (USUAL_KEY.test(text) && !OF_SYMFONY.test(text)))
  );
}
