import { headerValue, placeholders } from "../egress/brokered.js";
import type { Check, RuntimeName } from "../generated/types.js";
import type { PlanOptions } from "../options.js";
import { type Prepared, prepare } from "../project/prepare.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import { resolvedTemplate } from "../registry/resolved.js";
import type { ResolvedTemplate } from "../resolved-template.js";
import type { ExecRequest, ExecResult, HitLimit, Machine } from "../runtimes/driver.js";
import type { PublishedPort } from "../work.js";
import { requireApproval, requireProof, warningsOf } from "./admit.js";
import { adviser } from "./advice.js";
import { withRoots } from "./ca-file.js";
import { parseCanary } from "./canary.js";
import type { SandboxEvent } from "./events.js";
import { guardMounts } from "./guard-checkout.js";
import { Life } from "./life.js";
import { Providers } from "./providers.js";
import { type Advised, expectation, Refusals } from "./refused.js";
import { type SetupStage as Stage, setUp } from "./setup.js";
import { requireHidden, slotValues } from "./slots.js";

export interface SetupStage extends Stage {
  /** Only to mask what set-up prints, since a file may hold one. */
  readonly secrets: Opened["secrets"];
}

/** The workload can cause any number. */
const MOST_NOTES = 100;

export interface OpenSandboxOptions extends PlanOptions {
  readonly machine: Machine;
  /** Stops the opening. It has no effect on a sandbox that is open. */
  readonly signal: AbortSignal;
  readonly canary?: string;
  readonly allowUnproven?: boolean;
  readonly envFile?: string;
  readonly caFile?: string;
  /** What the caller will copy in. */
  readonly copy?: readonly string[];
  /** Called just before the create, so that other work can go on beside it. It may refuse by throwing. */
  readonly onPlanned?: (planned: Planned) => void;
  /** Called once a sandbox whose template has a `setup` is admitted, before it has any secret. */
  readonly onSetup?: (stage: SetupStage) => Promise<void>;
  /** It must not throw. */
  readonly onSandboxEvent?: (event: SandboxEvent) => void;
}

export interface Planned extends Pick<Opened, "template" | "runtime" | "run" | "secrets"> {
  /** After `--set`. */
  readonly resolved: ResolvedTemplate;
  readonly prepared: Prepared;
}

export interface Opened {
  /** The runtime's own id of the sandbox. */
  readonly id: string;
  readonly template: string;
  readonly runtime: RuntimeName;
  readonly run: string;
  /** In epoch milliseconds, and never later than the sandbox's real end. */
  readonly deadline: number;
  /** The unproven checks that `allowUnproven` let pass. */
  readonly doubts: readonly Check[];
  /** What its mounts leave open, or this machine does not keep. The proxy adds to them. */
  readonly notes: readonly string[];
  readonly ports: readonly PublishedPort[];
  /** Adds the slots, and a placeholder for each brokered secret. */
  exec(request: ExecRequest): Promise<ExecResult>;
  /** Without secrets, for transport. */
  execPlain(request: ExecRequest): Promise<ExecResult>;
  /** The value of each secret, brokered or not, so that it can be masked in what comes out. */
  readonly secrets: Readonly<Record<string, string>>;
  /** Ends every process in it and frees what they held, where the runtime can. Files stay. */
  stopAll(): Promise<void>;
  /** The limits that it has run into so far, where the runtime can tell. */
  limitsHit(): Promise<readonly HitLimit[]>;
  /** What the local proxy has refused since the probes. */
  refusals(): readonly Advised[];
  /** Throws, naming the sandbox, unless it is confirmed that it is gone. Safe to call twice. */
  close(): Promise<void>;
}

/** Validates, plans, creates, probes and admits. No real secret is used before it is admitted. */
export async function openSandbox(reference: string, options: OpenSandboxOptions): Promise<Opened> {
  const canary = options.canary === undefined ? undefined : parseCanary(options.canary);
  const selected = selectTemplate(locatorFor(options), reference);
  const prepared = await prepare(selected, options);
  requireApproval(prepared, selected);
  const { spec, runtime } = prepared;
  const secrets = readSecrets(prepared, options);

  const [refusals, inSetup] = [new Refusals(), new Refusals()];
  const advise = await adviser(prepared);
  const notes: string[] = [];
  const life = new Life(prepared, {
    providers: new Providers(await withRoots({ ...options, machine: secrets.machine })),
    signal: options.signal,
    canary,
    skipsAllowedCanary: true,
    onEvent(event) {
      options.onSandboxEvent?.(event);
      if (event.type === "connection") (event.inSetup ? inSetup : refusals).add(event);
      if (event.type === "note" && notes.length < MOST_NOTES && !notes.includes(event.note))
        notes.push(event.note);
    },
  });
  const planned = { template: spec.id, runtime, run: life.labels.run, secrets: secrets.all };
  options.onPlanned?.({
    ...planned,
    prepared,
    resolved: resolvedTemplate(prepared.template) as ResolvedTemplate,
  });
  try {
    const { id, checks, deadline, hasProxy, ports } = await life.open();
    const admit = (some: readonly Check[]) =>
      requireProof(spec.id, some, hasProxy, options.allowUnproven);
    const doubts = admit(checks);
    await life.requireFitForWork();
    notes.push(...warningsOf(checks));
    const { onSetup } = options;
    if (spec.setup && onSetup) {
      const isExpected = expectation(prepared.template);
      const refused = () => inSetup.list().filter((each) => !isExpected(each));
      const stage = { setup: spec.setup, deadline, life, admit, refusals: refused };
      const outcome = await setUp(stage, (lent) => onSetup({ ...lent, secrets: secrets.all }));
      doubts.push(...outcome.doubts);
      notes.push(...outcome.notes);
    } else if (spec.setup) notes.push(withoutSetup(prepared));
    await life.useSecrets(secrets.brokered);
    return {
      ...planned,
      id,
      deadline,
      doubts,
      notes,
      ports,
      exec: (request) => life.exec({ ...request, env: { ...request.env, ...secrets.variables } }),
      execPlain: life.exec,
      stopAll: life.stopAll,
      limitsHit: life.limitsHit,
      refusals: () => refusals.list().map(advise),
      close: life.close,
    };
  } catch (error) {
    return life.abandon(error);
  }
}

function withoutSetup({ spec }: Prepared): string {
  const hosts = spec.setup?.egress.length ? ", and its hosts stay closed" : "";
  return `the setup of ${spec.id} was not run${hosts}; only \`run\` has the workspace that it needs`;
}

/** The values, split by who may have them. What is wrong with one is refused before a sandbox is paid for. */
function readSecrets(prepared: Prepared, options: OpenSandboxOptions) {
  const { spec } = prepared;
  const names = [...new Set(spec.brokered.map(({ name }) => name))];
  const all = slotValues([...spec.secretSlots, ...names], options);
  for (const each of spec.brokered) headerValue(each, all[each.name] ?? "");
  const fromSetup = spec.setup && options.onSetup ? spec.secretSlots : [];
  if (options.envFile !== undefined && names.length + fromSetup.length > 0) {
    const mounted = guardMounts(prepared, options.machine).mounts.map(({ realPath }) => realPath);
    requireHidden({ brokered: names, fromSetup }, [...mounted, ...(options.copy ?? [])], options);
  }
  const unbrokered = <T>(values: Readonly<Record<string, T>>) =>
    Object.fromEntries(Object.entries(values).filter(([name]) => !names.includes(name)));
  return {
    all,
    brokered: Object.fromEntries(names.map((name) => [name, all[name] ?? ""])),
    variables: { ...unbrokered(all), ...placeholders(spec) },
    // An engine's program is started with this environment.
    machine: { ...options.machine, env: unbrokered(options.machine.env) },
  };
}
