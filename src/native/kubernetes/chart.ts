// Helm is not run, so a chart that may start a pod is one doubt.
import { basename, dirname, join, sep } from "node:path";
import { textToSearch } from "../../document/large.js";
import { yamlSpans } from "../../document/outline.js";
import type { Fault } from "../../finding/finding.js";
import { quote, shellWord } from "../../finding/words.js";
import { upToGitTop } from "../../source/ancestors.js";
import { labelOf, type Tree } from "../../source/tree.js";
import { isManifestName, oncePerFile, parseManifest } from "./manifest.js";
import { firstAction } from "./parse.js";
import { POD_KINDS } from "./sites.js";
import { topicsIn } from "./topics.js";

const TEMPLATES = "templates";
const OF_HELM = /\.(?:Values|Release|Chart)\b/;
/** Kinds that may speak of containers, and start none. */
const PODLESS =
  /^(?:ConfigMap|Secret|CustomResourceDefinition|\w*Autoscaler|\w*Policy|PrometheusRule)$/;
const INCLUDES = /^[ \t]*\{\{-?\s*\(?(?:include|template|tpl)\b/m;

/** The outermost chart that has the file among its templates, since that one can set its values. */
export function chartOf(path: string, tree: Tree): string | undefined {
  if (!path.includes(sep + TEMPLATES + sep)) return undefined;
  const above = [...upToGitTop(tree, dirname(path))];
  const around = above.slice(
    above.findIndex((each) => basename(each) === TEMPLATES) + 1 || above.length,
  );
  const chart = around.findLast((each) => tree.kind(join(each, "Chart.yaml")) === "file");
  return chart ?? (around[0] && OF_HELM.test(textOf(tree, path)) ? around[0] : undefined);
}

function textOf(tree: Tree, path: string): string {
  try {
    return textToSearch(tree, path) ?? "";
  } catch {
    return "";
  }
}

/** What rendering a file may give, by its text. `plain` if it has nothing to render. */
export const renderingOf = oncePerFile((tree, path): "plain" | "pod" | "anything" | "no pod" => {
  const text = textOf(tree, path);
  if (firstAction(text) === undefined) return "plain";
  const documents = Array.from(yamlSpans(text), ({ start, end }) => text.slice(start, end));
  if (documents.some(mayHoldPod)) return "pod";
  // A helper or a library chart may hold the whole resource.
  const isOpen = (each: string) => INCLUDES.test(each) && !/^[ \t]*kind: +["']?\w/m.test(each);
  return documents.some(isOpen) ? "anything" : "no pod";
});

/** Only an unindented kind is the document's own. Another names a target, as an autoscaler's does. */
function mayHoldPod(document: string): boolean {
  const lines = document.matchAll(/^(?:\{\{[^}\n]*\}\})*["']?kind["']? *: *["']?(.*)/gm);
  const kinds = Array.from(lines, ([, rest = ""]) => /^(\w+)["']?\s*(?:#|$)/.exec(rest)?.[1]);
  const hasContainers = /\b(?:initC|ephemeralC|c)ontainers["']?\s*:/.test(document);
  const isAboutPods = () => topicsIn(`apiVersion:\n${document}`).includes("pod");
  if (kinds.length === 0) return isAboutPods();
  return kinds.some((kind) => {
    if (!kind)
      return (
        hasContainers ||
        /^[ \t]+(?:pod|job)?template:/im.test(document) ||
        /^kind:.*\b(?:Pod|Deployment|\w+Set|\w*Job)\b/m.test(document)
      );
    if (POD_KINDS.includes(kind)) return true;
    if (PODLESS.test(kind)) return false;
    return (
      hasContainers || ((kind.endsWith("List") || /^[ \t]+image:/m.test(document)) && isAboutPods())
    );
  });
}

/** Stands at a template's first action. */
export function unrenderedAt(tree: Tree, path: string, chart: string): Fault {
  const { file } = parseManifest(tree, path);
  const start = firstAction(file.text) ?? 0;
  const folder = labelOf(tree, chart);
  const command = `helm template ${shellWord(folder.startsWith(".") ? folder : `./${folder}`)}`;
  return {
    at: { file, start, end: Math.min(start + 2, file.text.length) },
    message: `the Helm chart ${quote(basename(chart))} is unrendered, so what its pods grant is unknown`,
    help: `Render it with your values: \`${command} | sandpact audit -\`.`,
  };
}

/** The template that speaks for a chart: the first that holds a pod, or else the first that may. */
export function firstTemplate(tree: Tree, files: readonly string[]): string | undefined {
  const templates = files.filter(
    (path) => isManifestName(path) && path.includes(sep + TEMPLATES + sep),
  );
  const first = (rendering: string) =>
    templates.find((path) => renderingOf(tree, path) === rendering);
  return first("pod") ?? first("anything");
}
