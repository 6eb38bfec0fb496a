import { relative, resolve } from "node:path";
import { SandpactError } from "../../finding/error.js";
import { isError } from "../../finding/finding.js";
import type { Finding, GrantChange } from "../../generated/types.js";
import { Linter } from "../../lint/linter.js";
import type { Config } from "../../registry/config.js";
import { Project } from "../../registry/project.js";
import { copyHolding, sharedConfigs } from "../../registry/shared/bind.js";
import type { Template } from "../../registry/template.js";
import type { Changes } from "./changes.js";
import { grantChanges } from "./grant-changes.js";
import { templateChanges } from "./other-changes.js";
import type { Pair } from "./pairs.js";
import { ownedFileChanges, ownedSettingChanges } from "./template-file.js";

export interface Comparison {
  /** The new files under the base's config, so that a change cannot loosen what it is judged by. */
  readonly head: Project;
  /** The same files under their own config. */
  readonly own: Project;
  /** The old files. Where they are given, an old error counts only if its template changes. */
  readonly base?: Project;
  /** Those whose own layout is checked. */
  readonly registries: readonly string[];
  readonly pairs: readonly Pair[];
  /** Two unrelated templates share no gates and no versions. */
  readonly unrelated?: boolean;
}

/** Why a template's approval does not count, if git says so. */
export type ApprovalCheck = (pair: Pair, isWidened: boolean) => Finding[];

export function requireTemplates(pairs: readonly Pair[]): void {
  if (pairs.length === 0)
    throw new SandpactError("usage", "there is nothing to compare: neither side has a template");
}

/** The project under another config, whose waivers and copy then name files of the project's root. */
export function judgedBy(config: Config, project: Project, root = project.config.root): Project {
  const moved = (path: string) => resolve(root, relative(config.root, path));
  const movedCopy = (copy?: Config): Config | undefined =>
    copy && {
      ...copy,
      root: moved(copy.root),
      registries: copy.registries.map(moved),
      shared: movedCopy(copy.shared),
    };
  const shared = movedCopy(config.shared);
  return new Project(project.tree, { ...config, root, shared }, project.registries);
}

/** The project with the judge's signers and scopes, so that a change cannot bring its own key. */
export function withGatesOf(judge: Config, { tree, config, registries }: Project): Project {
  const olds = sharedConfigs(judge);
  const scoped = (source: Config): Config => {
    const old =
      olds.find(({ root }) => root === source.root) ??
      olds.find(({ root }) => relative(judge.root, root) === relative(config.root, source.root));
    // A new copy could name any scope, and so bring what the signers approved somewhere else.
    const known = old ?? olds.find(({ gates }) => gates.scope === source.gates.scope) ?? judge;
    const gates = { ...source.gates, scope: known.gates.scope };
    return { ...source, gates, shared: source.shared && scoped(source.shared) };
  };
  const shared = config.shared && scoped(config.shared);
  return new Project(tree, { ...config, gates: judge.gates, shared }, registries);
}

export async function compareTemplates(
  { head, own, base, registries, pairs, unrelated }: Comparison,
  checkApproval?: ApprovalCheck,
): Promise<Changes[]> {
  const [linter, past] = [await Linter.for(head), base && (await Linter.for(base))];
  const parts: Changes[] = registries.map((registry) => ({
    findings: onlyNew(linter.registry(registry), () => past?.registry(registry)),
  }));
  for (const pair of pairs) {
    const { before, after, otherJudges = [] } = pair;
    const changes = changesOf(pair, linter.today, checkApproval);
    if (!after) {
      parts.push(changes);
      continue;
    }
    // A shared template that takes the place of a local one has a history of its own.
    const isSame =
      before && !unrelated && (before.folder.shared || !copyHolding(after.folder.path, own.config));
    const found = [
      ...(await causedByChange(linter.template(after), after, own)),
      ...(isSame ? linter.change({ before, after }) : []),
    ];
    const { widened, narrowed, changed } = changes;
    const isTouched = pair.wasUnlisted || widened.length + narrowed.length + changed.length > 0;
    // Warnings about a template that the change leaves alone would only bury the rest.
    const shown = isTouched
      ? [...found, ...(await errorsUnder(otherJudges, head, after))]
      : onlyNew(found.filter(isError), () => before && past?.template(before));
    const findings = [...changes.findings, ...shown];
    parts.push({ ...changes, findings, templates: [after.file.label] });
  }
  return [...parts, { waived: linter.waived }];
}

const TAKE_IN_TWO_STEPS =
  "The template passes at its source, but `diff` judges by the base's config and signers. First merge the change to those alone: if they are shared, take a release that has it and leaves this template as it was. Then take this release.";

/**
 * Leaves out what a tighter local config has against a shared template. It is refused when it is
 * used, so this is no fault of the change. What the change lifts is not among these, and so still counts.
 */
async function causedByChange(findings: Finding[], template: Template, own: Project) {
  const source = copyHolding(template.folder.path, own.config);
  if (!source) return findings;
  const errorsIn = async (project: Project) =>
    (await Linter.for(project)).template(template).filter(isError);
  const atSource = await errorsIn(new Project(own.tree, { ...source, shared: undefined }));
  const refusals = onlyNew(await errorsIn(own), () => atSource);
  const caused = onlyNew(findings, () => refusals);
  if (atSource.length > 0) return caused;
  return caused.map((each) => (isError(each) ? { ...each, help: TAKE_IN_TWO_STEPS } : each));
}

async function errorsUnder(configs: readonly Config[], head: Project, template: Template) {
  const errors = configs.map(async (config) => {
    const judge = judgedBy(config, head, template.home.root);
    // A gate is signed for one scope, so another root's signers count only where its own has none.
    const isOwed = judge.config.gates.signers && !template.gate?.policy.signers;
    const judged = isOwed ? { ...template, gate: judge.gateOf(template) } : template;
    return (await Linter.for(judge)).template(judged).filter(isError);
  });
  return (await Promise.all(errors)).flat();
}

function changesOf(pair: Pair, today: string, checkApproval?: ApprovalCheck) {
  const grants = [grantChanges(pair, today), ...ownedFileChanges(pair, today)];
  const widened = grants.flatMap((each) => each.widened);
  const findings = checkApproval?.(pair, widened.length > 0) ?? [];
  const isRefused = ({ from }: GrantChange) => findings.length > 0 && from === undefined;
  return {
    widened: widened.map((each) => (isRefused(each) ? { ...each, approved: false } : each)),
    narrowed: grants.flatMap((each) => each.narrowed),
    changed: [...templateChanges(pair), ...ownedSettingChanges(pair)],
    findings,
  };
}

export function onlyNew(findings: Finding[], olds: () => Finding[] | undefined): Finding[] {
  const keyOf = ({ rule, file, message }: Finding) => JSON.stringify([rule, file, message]);
  const known = new Set(findings.length > 0 ? olds()?.map(keyOf) : []);
  return findings.filter((finding) => !known.has(keyOf(finding)));
}
