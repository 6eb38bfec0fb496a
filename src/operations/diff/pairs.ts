import type { Config } from "../../registry/config.js";
import { resolvedTemplate } from "../../registry/resolved.js";
import type { Template } from "../../registry/template.js";

/** One template on both sides of a change. A new or a deleted one has only one side. */
export interface Pair {
  readonly before?: Template;
  readonly after?: Template;
  /** Its folder was there, but no config listed it: its gates were on record, its grants not in use. */
  readonly wasUnlisted?: boolean;
  /** More configs of the base that bind it: the one that it leaves, or one that `--config` hides. */
  readonly otherJudges?: readonly Config[];
  /** The configs that rule it on each side, if it moves from one to another. */
  readonly move?: { readonly from: Config; readonly to: Config };
}

/** How two folders are told to be one template, the surest way first. */
const IDENTITIES: readonly ((template: Template) => string | undefined)[] = [
  ({ folder }) => folder.path,
  ({ folder }) => folder.path.slice(folder.registry.length),
  ({ folder }) => folder.id,
  // What is left was renamed, if it kept a gate that names it, its content or its description.
  ({ gate }) => gate?.header.get("template").value,
  (template) => {
    const { id: _, version: __, ...content } = resolvedTemplate(template) ?? {};
    return Object.keys(content).length > 0 ? JSON.stringify(content) : undefined;
  },
  ({ fields }) => fields.get("description").value,
];

export function pairUp(base: readonly Template[], head: readonly Template[]): Pair[] {
  const [olds, news] = [new Set(base), new Set(head)];
  const pairs: Pair[] = [];
  for (const identityOf of IDENTITIES) {
    const candidates = new Map(
      [...olds].reverse().map((template) => [identityOf(template), template]),
    );
    candidates.delete(undefined);
    for (const after of news) {
      const before = candidates.get(identityOf(after));
      if (!before || !olds.delete(before)) continue;
      news.delete(after);
      pairs.push({ before, after });
    }
  }
  const unpaired = [
    ...[...olds].map((before) => ({ before })),
    ...[...news].map((after) => ({ after })),
  ];
  const idOf = ({ before, after }: Pair) => (after ?? before)?.folder.id ?? "";
  return [...pairs, ...unpaired].sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
}
