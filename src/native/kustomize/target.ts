import { childOf, type Node } from "../../document/node.js";
import { type Resource, textAt, versionsOf } from "../kubernetes/resource.js";
import type { Setting } from "../setting.js";

export type Matcher = (resource: Resource) => boolean;

const nameOf = ({ node }: Resource) => textAt(node, "metadata", "name") ?? "";
const namespaceOf = ({ namespace = "default" }: Resource) => namespace;
const firstAndLast = (resource: Resource) => [resource.source ?? resource, resource];

/** For each pattern of a target, the texts of a resource of which one must match. */
const PATTERNS = new Map<string, (resource: Resource) => string[]>([
  ["kind", ({ kind }) => [kind]],
  ["group", ({ group }) => [group]],
  ["version", ({ node }) => [textAt(node, "apiVersion")?.split("/").at(-1) ?? ""]],
  ["name", (resource) => firstAndLast(resource).map(nameOf)],
  ["namespace", (resource) => firstAndLast(resource).map(namespaceOf)],
]);
const SELECTORS = new Map([
  ["labelSelector", "labels"],
  ["annotationSelector", "annotations"],
]);
const LONGEST_NAME = 253;

/** What a patch's `target` selects. A part that cannot be read is a doubt, and rules nothing out. */
export function targetOf(target: Setting): Matcher {
  const matchers = target.entries().flatMap(([key, setting]): Matcher[] => {
    const [textsOf, field, text] = [PATTERNS.get(key), SELECTORS.get(key), setting.text()];
    if (!text) return [];
    if (field) return termsOf(setting, text, field);
    const pattern = textsOf && patternOf(text);
    if (!textsOf || !pattern) return setting.doubt("a simple pattern of a target") ?? [];
    return [(each) => textsOf(each).some((own) => pattern.test(own.slice(0, LONGEST_NAME)))];
  });
  return (resource) => matchers.every((matches) => matches(resource));
}

/** A patch with no target names its resource, by any name that this has had. */
export function namedBy(patch: Node): Matcher {
  const [name, namespace = "default"] = ["name", "namespace"].map((key) =>
    textAt(patch, "metadata", key),
  );
  return (resource) =>
    ["kind", "apiVersion"].every((key) => textAt(resource.node, key) === textAt(patch, key)) &&
    versionsOf(resource).some((each) => nameOf(each) === name && namespaceOf(each) === namespace);
}

/** Kustomize matches in linear time and JavaScript does not, so a pattern may branch only a little. */
function patternOf(text: string): RegExp | undefined {
  const isSimple =
    (text.match(/[*+?(]/g) ?? []).length <= 3 && !/\)[*+]|\{|\[:|\\[^-.dw]/.test(text);
  try {
    return isSimple && text.length <= LONGEST_NAME ? new RegExp(`^(?:${text})$`) : undefined;
  } catch {
    return undefined;
  }
}

const TERM = /^(!)?([\w./-]+)(?: ?(==?|!=) ?([\w.-]*)| (in|notin) ?\(([^()]*)\))?$/;

/** A selector such as `app=web,tier in (a, b),!canary`. */
function termsOf(setting: Setting, text: string, field: string): Matcher[] {
  return (text.match(/(?:\([^()]*\)|[^,])+/g) ?? []).flatMap((term) => {
    const [, not, key, sign, value, set, list] = TERM.exec(term.trim().replace(/\s+/g, " ")) ?? [];
    if (!key) return setting.doubt("a selector") ?? [];
    const values = (value ?? list)?.split(",").map((each) => each.trim());
    const isNegated = not === "!" || sign === "!=" || set === "notin";
    return ({ node }: Resource) => {
      const own = textAt(childOf(node, "metadata"), field, key);
      return (own !== undefined && (values?.includes(own) ?? true)) !== isNegated;
    };
  });
}
