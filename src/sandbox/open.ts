import type { Refusal } from "../egress/policy.js";
import { SandpactError } from "../finding/error.js";
import type { Check, RuntimeName } from "../generated/types.js";
import type { PlanOptions } from "../options.js";
import { probe } from "../probe/index.js";
import { prepare } from "../project/prepare.js";
import { locatorFor, selectTemplate } from "../project/select.js";
import type { ExecRequest, ExecResult, HitLimit, Machine } from "../runtimes/driver.js";
import { requireApproval, requireProof } from "./admit.js";
import { CLOUD_CANARY, parseCanary } from "./canary.js";
import { guardCheckouts } from "./guard-checkout.js";
import { holdSandbox } from "./hold-sandbox.js";
import { plantMarker } from "./marker.js";
import { newLabels } from "./ownership.js";
import { Providers } from "./providers.js";
import { resolveMounts } from "./resolve-mounts.js";
import { slotValues } from "./slots.js";

export interface OpenSandboxOptions extends PlanOptions {
  readonly machine: Machine;
  /** Stops the opening. It has no effect on a sandbox that is open. */
  readonly signal: AbortSignal;
  readonly canary?: string;
  readonly allowUnproven?: boolean;
  readonly envFile?: string;
}

export interface Opened {
  readonly template: string;
  readonly runtime: RuntimeName;
  readonly run: string;
  /** In epoch milliseconds, and never later than the sandbox's real end. */
  readonly deadline: number;
  /** The unproven checks that `allowUnproven` let pass. */
  readonly doubts: readonly Check[];
  /** Adds the real secrets. */
  exec(request: ExecRequest): Promise<ExecResult>;
  /** Without secrets, for transport. */
  execPlain(request: ExecRequest): Promise<ExecResult>;
  /** The value of each slot, so that it can be masked in what comes out. */
  readonly secrets: Readonly<Record<string, string>>;
  /** Ends every process in it and frees what they held, where the runtime can. Files stay. */
  stopAll(): Promise<void>;
  /** The limits that it has run into so far, where the runtime can tell. */
  limitsHit(): Promise<readonly HitLimit[]>;
  /** What the local proxy has refused since the probes. */
  refusals(): readonly Refusal[];
  /** Throws, naming the sandbox, unless it is confirmed that it is gone. Safe to call twice. */
  close(): Promise<void>;
}

/** Validates, plans, creates and probes. No real secret has gone in by the time it returns. */
export async function openSandbox(reference: string, options: OpenSandboxOptions): Promise<Opened> {
  const { signal } = options;
  const { machine, marker } = plantMarker(options.machine);
  const given = options.canary === undefined ? undefined : parseCanary(options.canary);
  const selected = selectTemplate(locatorFor(options), reference);
  const prepared = await prepare(selected, options);
  requireApproval(prepared, selected);

  const { template, project, runtime, promises, plan } = prepared;
  const { root } = project.config;
  const spec = { ...prepared.spec, env: template.fields.get("env").unmaskedValue ?? {} };
  const declared = resolveMounts(spec.mounts, root, machine);
  const secrets = slotValues(spec.secretSlots, options);
  const provider = await new Providers(machine).awaitTurn(runtime, spec.options, signal);
  const labels = newLabels(spec.id);
  const { timeoutSeconds } = spec.compute;
  const lifetime = Math.min(timeoutSeconds, plan.granted?.timeoutSeconds ?? timeoutSeconds);
  const deadline = Date.now() + lifetime * 1000;
  const isOpenToAll = spec.egress.some(({ host }) => host.kind === "anywhere");

  const { mounts, removeCovers } = guardCheckouts(declared, [project.tree.cwd, root]);
  const { value, release } = await holdSandbox(
    provider,
    { plan, spec, labels, mounts, hidden: [], root, signal },
    async (sandbox) => {
      const usual = given ?? (provider.isCloud ? new URL(CLOUD_CANARY) : undefined);
      // There it would be just another allowed host, which is free to be down.
      const canary = sandbox.proxy && isOpenToAll ? undefined : usual;
      const context = { promises, granted: plan.granted, canary, marker, signal };
      const checks = await probe(sandbox, { ...context, spec: { ...spec, mounts } });
      signal.throwIfAborted();
      return { sandbox, doubts: requireProof(spec.id, checks, sandbox, options.allowUnproven) };
    },
  ).catch((error) => {
    removeCovers();
    throw error;
  });
  const { sandbox, doubts } = value;
  const ofProbes = new Set(sandbox.proxy?.refusals());
  let closing: Promise<void> | undefined;
  const execPlain = async (request: ExecRequest) => {
    if (closing !== undefined)
      throw new SandpactError("usage", `the sandbox ${sandbox.id} is closed`);
    return sandbox.exec(request);
  };
  return {
    template: spec.id,
    runtime,
    run: labels.run,
    deadline,
    doubts,
    exec: (request) => execPlain({ ...request, env: { ...request.env, ...secrets } }),
    execPlain,
    secrets,
    stopAll: async () => sandbox.stopAll?.(),
    limitsHit: async () => (await sandbox.limitsHit?.()) ?? [],
    refusals: () => sandbox.proxy?.refusals().filter((each) => !ofProbes.has(each)) ?? [],
    close() {
      closing ??= release().finally(removeCovers);
      return closing;
    },
  };
}
