import routesScript from "../../guest/probe/routes.sh?raw";
import { placeholders } from "../egress/brokered.js";
import type { Limits } from "../envelope/envelope.js";
import { SandpactError } from "../finding/error.js";
import { printable } from "../finding/printable.js";
import { maskSecrets } from "../finding/secrets.js";
import type { Check } from "../generated/types.js";
import type { Inspection, Sandbox } from "../runtimes/driver.js";
import { dummySlots } from "../runtimes/dummy-slots.js";
import type { Spec } from "../runtimes/spec.js";
import { probeBrokering } from "./brokering.js";
import { type EgressContext, probeEgress } from "./egress/index.js";
import { lackOfRoom, runScript } from "./guest.js";
import { probeIngress } from "./ingress.js";
import { listProbes } from "./list.js";
import { conceded, type Probe, type Setting, unproven } from "./probe.js";
import { probesOf } from "./probes/index.js";
import { TOOL_SECONDS } from "./probes/tool.js";
import { probeRequests } from "./requests/index.js";

export interface ProbeContext
  extends Pick<Setting, "promises" | "marker">,
    Pick<EgressContext, "controlEnv"> {
  readonly spec: Spec;
  /** The sizes that the plan said it would round to. Exactly these are conceded. */
  readonly limits?: Limits;
  readonly canary?: URL;
  readonly signal: AbortSignal;
}

const SCRIPT_SECONDS = 30;
const CUT_SHORT = "the probe script did not run to its end";
const LONGEST_OBSERVATION = 400;

/** Tests each promise of the spec from inside the sandbox, in the order of `listProbes`. */
export async function probe(sandbox: Sandbox, context: ProbeContext): Promise<Check[]> {
  const { spec, promises, canary, controlEnv, signal } = context;
  const setting = settingOf(sandbox, context);
  const asGranted = probesOf({ ...spec, compute: { ...spec.compute, ...context.limits } });
  const probes = probesOf(spec).map((asked) =>
    conceding(
      asked,
      asGranted.find(({ check }) => check === asked.check),
    ),
  );
  const scripts = new Set([routesScript, ...probes.flatMap(({ scripts }) => scripts(setting))]);
  const timeoutMs = (SCRIPT_SECONDS + TOOL_SECONDS * spec.tools.length) * 1000;
  const facts = await runScript(sandbox, [...scripts].join("\n"), {
    env: { ...dummySlots(spec), ...placeholders(spec) },
    signal,
    timeoutMs,
  });
  // Afterwards, since a provider may reset the lifetime when a command connects.
  const inspection = await inspect(sandbox);
  if (!facts) {
    const cause = lackOfRoom(spec.compute.maxProcesses) ?? CUT_SHORT;
    return listProbes(spec, Boolean(sandbox.ingress)).map((listed) => ({
      ...listed,
      ...unproven(cause),
    }));
  }

  const evidence = { ...setting, facts, inspection };
  const checks: Check[] = [
    ...probes.map(({ scripts: _, judge, ...listed }) => ({ ...listed, ...judge(evidence) })),
    ...(await probeBrokering(sandbox, { spec, facts, signal })),
    ...(await probeEgress(sandbox, { spec, promises, canary, controlEnv, signal, facts })),
    ...(await probeRequests(sandbox, context)),
    ...(await probeIngress(sandbox.ingress)),
  ];
  return checks.map((check) => ({ ...check, observed: fitToShow(check.observed) }));
}

/** Repeats one check that needs only the guest's own word. */
export async function probeAgain(
  sandbox: Sandbox,
  context: ProbeContext,
  name: string,
): Promise<Check[]> {
  const setting = settingOf(sandbox, context);
  const probes = probesOf(context.spec).filter(({ check }) => check === name);
  const script = probes.flatMap(({ scripts }) => scripts(setting)).join("\n");
  const options = { signal: context.signal, timeoutMs: SCRIPT_SECONDS * 1000 };
  const facts = await runScript(sandbox, script, options);
  return probes.map(({ check, declared, judge }) => ({
    check,
    declared,
    ...(facts ? judge({ ...setting, facts, inspection: {} }) : unproven(CUT_SHORT)),
  }));
}

function settingOf(sandbox: Sandbox, { promises, marker }: ProbeContext): Setting {
  const { sizedBy, ownMounts, hasWritableImage } = sandbox;
  return { promises, marker, sizedBy, ownMounts, hasWritableImage };
}

function conceding(asked: Probe, granted: Probe | undefined): Probe {
  if (!granted || granted.declared === asked.declared) return asked;
  return {
    ...asked,
    judge(evidence) {
      const judgement = granted.judge(evidence);
      return judgement.verdict === "held" ? conceded(judgement.observed) : judgement;
    },
  };
}

/** A provider that does not answer leaves its checks unproven, and the guest's evidence stands. */
async function inspect(sandbox: Sandbox): Promise<Inspection> {
  try {
    return await sandbox.inspect();
  } catch (error) {
    if (error instanceof SandpactError) return {};
    throw error;
  }
}

/** An observation quotes names and paths that the guest chose. */
export function fitToShow(observed: string): string {
  const text = printable(maskSecrets(observed));
  return text.length > LONGEST_OBSERVATION ? `${text.slice(0, LONGEST_OBSERVATION)}…` : text;
}
