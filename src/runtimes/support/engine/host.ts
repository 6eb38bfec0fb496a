import { messageOf } from "../../../finding/error.js";
import { listed } from "../../../finding/words.js";
import type { Diagnosis, Machine } from "../../driver.js";
import type { Spec } from "../../spec.js";
import { Cli } from "./cli.js";
import type { Engine, Host, Limit } from "./engine.js";

/** The limits that a sandbox can do without. Every template has the others, and would be broken. */
const FLAGS: Partial<Record<Limit, RegExp>> = {
  swap: /^--memory-swap=/,
  process: /^--pids-limit=/,
};

/** `podman info` takes as long as a container, so a create uses what the diagnosis before it found. */
const described = new WeakMap<Machine, Partial<Record<Engine["name"], Host>>>();

export async function hostOf(engine: Engine, cli: Cli): Promise<Host> {
  return described.get(cli.machine)?.[engine.name] ?? engine.describe(cli);
}

export async function diagnoseEngine(engine: Engine, machine: Machine): Promise<Diagnosis> {
  const cli = new Cli(engine.name, machine);
  if (!cli.isInstalled)
    return { lacks: [`${engine.name} is not on PATH; ${engine.howToInstall}`], caveats: [] };
  try {
    const host = await engine.describe(cli);
    described.set(machine, { ...described.get(machine), [engine.name]: host });
    const mounts =
      "the engine is reached as a remote one, so a mount works only where it shares this machine's files";
    const isLacking = host.unbound.limits.some((limit) => !FLAGS[limit]);
    return {
      lacks: [...host.lacks, ...(isLacking ? unboundNotes(host) : [])],
      caveats: [...(isLacking ? [] : unboundNotes(host)), ...(host.isRemote ? [mounts] : [])],
    };
  } catch (error) {
    const complaint = messageOf(error);
    const cure = engine.cures.find(([symptom]) => symptom.test(complaint))?.[1];
    return { lacks: [cure ? `${cure} (${complaint})` : complaint], caveats: [] };
  }
}

/** Of all limits, or of those that a spec sets. */
export function unboundNotes({ unbound }: Host, spec?: Spec): string[] {
  const isSet = (limit: Limit) => limit !== "process" || !spec || spec.compute.maxProcesses;
  const limits = unbound.limits.filter(isSet);
  return limits.length > 0 ? [`${listed(limits)} limits do not bind: ${unbound.cure}`] : [];
}

/** An engine refuses to start with some limits that it cannot apply, and the others would go with it. */
export function withoutUnbound(flags: readonly string[], { unbound }: Host): string[] {
  return flags.filter((flag) => !unbound.limits.some((limit) => FLAGS[limit]?.test(flag)));
}
