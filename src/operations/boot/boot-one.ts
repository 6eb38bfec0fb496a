import { messageOf, SandpactError } from "../../finding/error.js";
import { isError } from "../../finding/finding.js";
import { maskSecrets } from "../../finding/secrets.js";
import type { BootResult, Check } from "../../generated/types.js";
import { probe } from "../../probe/index.js";
import { refusal } from "../../project/findings.js";
import { type Prepared, prepare } from "../../project/prepare.js";
import type { Selected } from "../../project/select.js";
import { devcontainerPath } from "../../registry/devcontainer-file.js";
import { dollars } from "../../runtimes/runtime.js";
import { CLOUD_CANARY } from "../../sandbox/canary.js";
import { newLabels } from "../../sandbox/ownership.js";
import type { Providers } from "../../sandbox/providers.js";
import { resolveMounts } from "../../sandbox/resolve-mounts.js";
import { withSandbox } from "../../sandbox/with-sandbox.js";
import type { BootOptions } from "./options.js";

export interface BootContext {
  readonly options: BootOptions;
  readonly providers: Providers;
  readonly canary?: URL;
  readonly marker: { readonly name: string; readonly value: string };
}

/** Whatever goes wrong is in the result, so that one failure does not stop the other boots. */
export async function bootOne(selected: Selected, context: BootContext): Promise<BootResult> {
  const { folder, fields } = selected.template;
  const unstarted: BootResult = {
    template: folder.id,
    runtime: context.options.runtime ?? fields.get("runtime").value ?? null,
    verdict: "error",
    readyMs: null,
    destroyed: true,
    cost: 0,
    checks: [],
    notes: [],
    findings: [],
  };
  try {
    const prepared = await prepare(selected, context.options);
    if (prepared.findings.some(isError)) throw refusal(folder.id, prepared.findings);
    return {
      ...unstarted,
      notes: [...prepared.notes],
      findings: [...prepared.findings],
      ...(await bootPrepared(prepared, context)),
    };
  } catch (error) {
    return { ...unstarted, ...failure(error, context.options.signal) };
  }
}

async function bootPrepared(
  prepared: Prepared,
  context: BootContext,
): Promise<Partial<BootResult>> {
  const { template, project, runtime, promises, plan } = prepared;
  const { signal, machine } = context.options;
  const { root } = project.config;
  // A value that was masked as a secret, and then waived, is still what the workload needs.
  const spec = { ...prepared.spec, env: template.fields.get("env").unmaskedValue ?? {} };
  const mounts = resolveMounts(spec.mounts, root, machine);
  const provider = await context.providers.awaitTurn(runtime, spec.options, signal);
  const canary = context.canary ?? (provider.isCloud ? new URL(CLOUD_CANARY) : undefined);
  const labels = newLabels(spec.id);
  const devcontainerFile = devcontainerPath(template);

  const { outcome, id, readyMs, livedMs, leak } = await withSandbox(
    provider,
    { plan, spec, labels, mounts, hidden: [], root, devcontainerFile, signal },
    async (sandbox) => {
      const checks = await probe(sandbox, {
        spec: { ...spec, ...plan.probed },
        promises,
        granted: plan.granted,
        canary,
        marker: context.marker,
        signal,
      });
      signal.throwIfAborted();
      return checks;
    },
  );

  const found =
    outcome.status === "fulfilled"
      ? { checks: outcome.value, verdict: worstOf(outcome.value) }
      : failure(outcome.reason, signal);
  const { hourly } = plan.price;
  const errors = [
    ...("error" in found ? [found.error] : []),
    ...(leak ? [`NOT DESTROYED: ${leak}. Run \`sandpact reap --yes\``] : []),
  ];
  return {
    ...found,
    run: labels.run,
    sandbox: id,
    readyMs: readyMs ?? null,
    destroyed: !leak,
    cost: hourly === null ? null : dollars((hourly * (id ? livedMs : 0)) / 3_600_000),
    ...(leak && { verdict: "error", error: errors.join("; ") }),
  };
}

function worstOf(checks: readonly Check[]): BootResult["verdict"] {
  const verdicts = checks.filter(({ optional }) => !optional).map(({ verdict }) => verdict);
  if (verdicts.includes("broken")) return "broken";
  return verdicts.includes("unproven") || verdicts.length === 0 ? "unproven" : "held";
}

function failure(
  error: unknown,
  signal: AbortSignal,
): Pick<BootResult, "verdict" | "error"> & Partial<BootResult> {
  if (error instanceof SandpactError && error.code === "refused") {
    return { verdict: "refused", error: error.message, findings: [...error.findings] };
  }
  return {
    verdict: "error",
    error: signal.aborted ? "interrupted" : maskSecrets(messageOf(error)),
  };
}
