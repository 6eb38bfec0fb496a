import type { Grant } from "../envelope/grant.js";
import { type Fault, isError, toFinding } from "../finding/finding.js";
import { type Place, placeKey } from "../finding/place.js";
import { didYouMean, quote } from "../finding/words.js";
import type { Finding } from "../generated/types.js";
import type { NativeFile, NativeSandbox } from "../native/sandbox.js";
import { type Config, rejectConfig } from "../registry/config.js";
import { todayInUtc } from "../registry/gate.js";
import type { Project } from "../registry/project.js";
import { rulingConfigs } from "../registry/shared/bind.js";
import { requireCopy } from "../registry/shared/read.js";
import { isInherited, type Template } from "../registry/template.js";
import { planOf } from "../runtimes/planned.js";
import { namesOf } from "./by-place.js";
import { Leniency } from "./leniency.js";
import { ownChecks } from "./own-checks.js";
import { type Change, type Context, isAuditRule, type Rule, type RuleFault } from "./rule.js";
import { RULES } from "./rules/index.js";

export interface LintOptions {
  /** false shows the findings that waivers would hide. */
  readonly waivers?: boolean;
}

/** A finding with the grants that it is about, for code that decides by them. */
export interface Judged {
  readonly finding: Finding;
  readonly grants: readonly Grant[];
}

export const findingsIn = (judged: readonly Judged[]) => judged.map(({ finding }) => finding);

interface Raised {
  readonly rule: Rule;
  /** As the rule gave it. */
  readonly fault: RuleFault;
  /** As it is reported. */
  readonly placed: Fault;
}

interface Scope {
  readonly template?: Template;
  readonly sandbox?: string;
  readonly rules?: readonly Rule[];
}

/** Runs the rules under a config and those that it extends: their severities, checks and waivers. */
export class Linter {
  /** How many findings a waiver has hidden so far. */
  waived = 0;
  readonly #context: Context;
  /** The rules that are not off, each with the severity that the config gives it. */
  readonly #active: readonly Rule[];
  /** Those of them that look at a template, since that is asked thousands of times. */
  readonly #ofTemplates: readonly Rule[];
  readonly #leniency: Leniency;
  readonly #unwaivable = new Set<string>();
  readonly #checkedFolders = new Set<string>();

  static async for(project: Project, options: LintOptions = {}): Promise<Linter> {
    requireCopy(project.config);
    const rules = [...RULES];
    for (const config of rulingConfigs(project.config)) {
      rules.push(...(await ownChecks(config)));
      rejectConfig(unknownRules(config, rules));
    }
    const today = todayInUtc();
    return new Linter({ project, today }, rules, await Leniency.for(project, today), options);
  }

  private constructor(
    context: Context,
    readonly rules: readonly Rule[],
    leniency: Leniency,
    private readonly options: LintOptions,
  ) {
    this.#context = context;
    this.#leniency = leniency;
    this.#active = rules.flatMap((rule) => {
      const severity = leniency.levelOf(rule);
      return severity === "off" ? [] : { ...rule, severity };
    });
    this.#ofTemplates = this.#active.filter((rule) => rule.template);
  }

  get today(): string {
    return this.#context.today;
  }

  template(template: Template): Finding[] {
    return findingsIn(this.judge(template));
  }

  judge(template: Template): Judged[] {
    this.#checkedFolders.add(template.folder.path);
    const { project, today } = this.#context;
    const context = { project, today, planned: planOf(template) };
    const judged = this.#run((rule) => rule.template?.(template, context), {
      template,
      rules: this.#ofTemplates,
    });
    return template.folder.shared ? judged.map(sentToSource) : judged;
  }

  registry(folder: string): Finding[] {
    return findingsIn(this.#run((rule) => rule.registry?.(folder, this.#context)));
  }

  change(change: Change): Finding[] {
    return findingsIn(this.#run((rule) => rule.change?.(change), { template: change.after }));
  }

  nativeFile(file: NativeFile): Finding[] {
    const check = (rule: Rule) =>
      file.isAgentSettings ? rule.agentFile?.(file, this.#context) : rule.nativeFile?.(file);
    return findingsIn(this.#run((rule) => withSubjects(check(rule))));
  }

  native(sandbox: NativeSandbox): Judged[] {
    const { name } = sandbox;
    const hook = sandbox.agent ? "agent" : "native";
    const check = (rule: Rule) => withSubjects(rule[hook]?.(sandbox, this.#context));
    return this.#run(check, { sandbox: name }).map(({ finding, grants }) => ({
      finding: { ...finding, sandbox: name },
      grants,
    }));
  }

  /** Compares the agents of each project. */
  agents(sandboxes: readonly NativeSandbox[]): Finding[] {
    const byProject = new Map<string, NativeSandbox[]>();
    for (const sandbox of sandboxes) {
      const project = sandbox.agent?.project;
      if (project === undefined) continue;
      if (!byProject.has(project)) byProject.set(project, []);
      byProject.get(project)?.push(sandbox);
    }
    return [...byProject.values()].flatMap((agents) =>
      findingsIn(this.#run((rule) => withSubjects(rule.agents?.(agents)))),
    );
  }

  /** Whether a waiver in the root's config would hide a finding of an audit by this linter. */
  mayWaive(finding: Finding): boolean {
    return !this.#unwaivable.has(waiverKey(finding));
  }

  /** Call this last: only then is it known which waivers went unused. */
  config({
    checkedEverything,
    audit = false,
  }: {
    checkedEverything: boolean;
    audit?: boolean;
  }): Finding[] {
    const lockedRules = new Set(this.rules.filter(({ locked }) => locked).map(({ id }) => id));
    const auditRules = new Set(this.rules.filter(isAuditRule).map(({ id }) => id));
    // `validate` and `audit` each run only their own rules, and so cannot judge the other's waivers.
    const unusedWaivers = this.#leniency
      .unusedWaivers(checkedEverything ? "all" : this.#checkedFolders)
      .filter(({ waiver }) => auditRules.has(waiver.get("rule").value ?? "") === audit);
    const overruled = this.#leniency.overruled(this.rules);
    const context = { ...this.#context, lockedRules, overruled, unusedWaivers };
    return findingsIn(this.#run((rule) => rule.config?.(context)));
  }

  #run(
    check: (rule: Rule) => Iterable<RuleFault> | undefined,
    { template, sandbox, rules = this.#active }: Scope = {},
  ): Judged[] {
    const raised: Raised[] = [];
    for (const rule of rules) {
      for (const fault of check(rule) ?? []) {
        const named = { ...fault, subject: subjectOf(fault) };
        const placed = template ? placeIn(template, named) : named;
        const isWaived =
          this.#leniency.waives(rule, placed, { sandbox, cause: fault.cause }) &&
          this.options.waivers !== false;
        if (isWaived) this.waived++;
        else raised.push({ rule, fault, placed });
        if (isAuditRule(rule) && !this.#leniency.mayWaive(rule, fault.cause))
          this.#unwaivable.add(
            waiverKey({ rule: rule.id, file: placed.at.file.label, subject: placed.subject }),
          );
      }
    }
    return toJudged(withoutEchoes(raised), template);
  }
}

/** Whoever followed a rule's help in the copy would only break its lock. */
function sentToSource({ finding, grants }: Judged): Judged {
  const where =
    "This template is a shared copy: to change it, change its source and run `sandpact update`.";
  return { finding: { ...finding, help: [finding.help ?? [], where].flat().join(" ") }, grants };
}

const waiverKey = ({ rule, file, subject }: Pick<Finding, "rule" | "file" | "subject">) =>
  JSON.stringify([rule, file, subject]);

function toJudged(raised: readonly Raised[], template?: Template): Judged[] {
  let unsettled: Set<string> | undefined;
  const isSettled = (at: Place) => {
    unsettled ??= new Set(
      raised.flatMap(({ rule, fault }) => (isError(rule) || fault.fix ? placeKey(fault.at) : [])),
    );
    return !unsettled.has(placeKey(at));
  };
  const findingOf = ({ rule, fault, placed }: Raised) => {
    const finding = toFinding(placed, rule);
    // An inherited value is fixed where it is written, and a shared template at its source.
    if (!rule.fix || !fault.fix || fault.at.file !== template?.file || template.folder.shared)
      return finding;
    const { restsOn, ...fix } = fault.fix;
    return !restsOn || isSettled(restsOn) ? { ...finding, fix } : finding;
  };
  return raised.map((each) => ({ finding: findingOf(each), grants: each.fault.grants ?? [] }));
}

function subjectOf({ subject, grants }: RuleFault): string | undefined {
  return grants ? namesOf(grants).join(", ").trim() : subject;
}

/** A waiver without a subject would also hide the next finding of its rule. */
function withSubjects(faults: Iterable<RuleFault> = []): RuleFault[] {
  return Array.from(faults, (fault) => ({
    ...fault,
    subject: (fault.subject || fault.message).trim(),
  }));
}

/** A fault in an inherited value is the child's, at its `extends`, and points on to the parent. */
function placeIn(template: Template, fault: Fault): Fault {
  if (!isInherited(template, fault.at)) return fault;
  const origin = { at: fault.at, message: "inherited from here" };
  return {
    ...fault,
    at: template.fields.get("extends").place,
    related: [origin, ...(fault.related ?? [])],
  };
}

function withoutEchoes(raised: readonly Raised[]): readonly Raised[] {
  if (raised.length < 2) return raised;
  const errors = new Set(
    raised
      .filter(({ rule }) => rule.severity === "error")
      .flatMap(({ rule, fault }) =>
        [fault, ...(fault.related ?? [])].map(({ at }) => `${rule.id} ${placeKey(at)}`),
      ),
  );
  return raised.filter(
    ({ rule, fault }) => !rule.yieldsTo?.some((id) => errors.has(`${id} ${placeKey(fault.at)}`)),
  );
}

/** A misspelt id under `rules` would leave the real rule at a severity that nobody chose. */
function unknownRules({ settings }: Config, rules: readonly Rule[]): Fault[] {
  const ids = rules.map(({ id }) => id);
  return settings
    .get("rules")
    .entries()
    .filter(([id]) => !ids.includes(id))
    .map(([id, { key }]) => ({
      at: key,
      message: `there is no rule ${quote(id)}${didYouMean(id, ids)}`,
      help: "`sandpact explain` lists the rules.",
    }));
}
