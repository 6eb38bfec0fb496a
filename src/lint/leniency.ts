import type { Field } from "../document/field.js";
import type { Fault } from "../finding/finding.js";
import type { Place } from "../finding/place.js";
import type { RuleLevel, WaiverSettings } from "../generated/types.js";
import type { Config } from "../registry/config.js";
import type { Project } from "../registry/project.js";
import { lenientConfigs, rulingConfigs, sharedConfigs } from "../registry/shared/bind.js";
import { isWithin } from "../source/tree.js";
import type { ConfigContext, Rule } from "./rule.js";
import { type UnusedWaiver, Waivers } from "./waivers.js";

const levelIn = ({ settings }: Config, { id }: Rule) => settings.get("rules").get(id).value;

/** What severities and waivers lift in a root. None lifts what a config above it makes an error. */
export class Leniency {
  readonly #overruledWaivers = new Map<Place, ConfigContext["overruled"][number]>();

  static async for({ tree, config }: Project, today: string): Promise<Leniency> {
    const waivers = new Map<Config, Waivers>();
    for (const each of [...lenientConfigs(config), config])
      waivers.set(each, await Waivers.for(tree, each, today));
    return new Leniency(config, waivers);
  }

  private constructor(
    private readonly own: Config,
    private readonly waivers: ReadonlyMap<Config, Waivers>,
  ) {}

  levelOf(rule: Rule): RuleLevel {
    if (rule.locked) return rule.severity;
    if (this.#holderOf(rule, this.own)) return "error";
    const levels = [...this.waivers.keys()].flatMap((config) => levelIn(config, rule) ?? []);
    return levels.at(-1) ?? rule.severity;
  }

  /** Whether a waiver in the root's own config would count. */
  mayWaive(rule: Rule, cause?: Config): boolean {
    return !rule.locked && (cause === this.own || !this.#holderOf(rule, this.own));
  }

  waives(
    rule: Rule,
    fault: Fault,
    { sandbox, cause }: { sandbox?: string; cause?: Config },
  ): boolean {
    if (rule.locked) return false;
    let isWaived = false;
    for (const [config, waivers] of this.waivers) {
      // A shared config's waivers are about the files of its own repository.
      const reaches = config === this.own || isWithin(fault.at.file.path, config.root);
      const covering = reaches ? waivers.covering(rule.id, fault, sandbox) : [];
      if (covering.length > 0 && (cause === config || this.#admits(covering, rule, config)))
        isWaived = true;
    }
    return isWaived;
  }

  /** Whether a config's waivers of a rule count. The root's own are noted if they do not. */
  #admits(waivers: readonly Field<WaiverSettings>[], rule: Rule, config: Config): boolean {
    const by = this.#holderOf(rule, config);
    if (by && config === this.own) {
      for (const { place: at } of waivers.map((waiver) => waiver.get("rule")))
        this.#overruledWaivers.set(at, { rule: rule.id, at, by });
    }
    return !by;
  }

  unusedWaivers(checkedFolders: ReadonlySet<string> | "all"): UnusedWaiver[] {
    return this.waivers.get(this.own)?.unused(checkedFolders) ?? [];
  }

  overruled(rules: readonly Rule[]): ConfigContext["overruled"] {
    const lowered = rules.flatMap((rule) => {
      const level = this.own.settings.get("rules").get(rule.id);
      const by = !rule.locked && level.isGiven() && this.#holderOf(rule, this.own);
      return by && level.value !== "error" ? { rule: rule.id, at: level.key, by } : [];
    });
    return [...lowered, ...this.#overruledWaivers.values()];
  }

  /** The shared config above `lifter` under which a rule is an error, by its word or by default. */
  #holderOf(rule: Rule, lifter: Config): Config | undefined {
    return sharedConfigs(this.own)
      .slice(0, rulingConfigs(this.own).indexOf(lifter))
      .filter((config) => (rule.definedIn ?? config) === config)
      .find((config) => (levelIn(config, rule) ?? rule.severity) === "error");
  }
}
