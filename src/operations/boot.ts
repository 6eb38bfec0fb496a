import { messageOf, SandpactError } from "../finding/error.js";
import { isError } from "../finding/finding.js";
import { maskSecrets } from "../finding/secrets.js";
import type { BootReport, BootResult } from "../generated/types.js";
import { Linter } from "../lint/linter.js";
import type { PlanOptions } from "../options.js";
import { hasOwnPhase } from "../probe/list.js";
import { refusal } from "../project/findings.js";
import { type Prepared, prepare } from "../project/prepare.js";
import { homeProject, locatorFor, type Selected, selectTemplate } from "../project/select.js";
import { runtimeNamed } from "../project/with-runtime.js";
import type { Locator } from "../registry/locator.js";
import type { Machine } from "../runtimes/driver.js";
import { dollars } from "../runtimes/runtime.js";
import { withRoots } from "../sandbox/ca-file.js";
import { parseCanary } from "../sandbox/canary.js";
import type { SandboxEvent } from "../sandbox/events.js";
import { Life, type LifeOptions } from "../sandbox/life.js";
import { EvidenceFolder } from "../sandbox/proof/evidence-folder.js";
import { Recorder } from "../sandbox/proof/recorder.js";
import { worstOf } from "../sandbox/proof/verdict.js";
import { Providers } from "../sandbox/providers.js";

interface BootOptions extends PlanOptions {
  /** Boots every active template of the root. */
  readonly all?: boolean;
  readonly concurrency?: number;
  /** The outside target that a sandbox must not reach. */
  readonly canary?: string;
  readonly caFile?: string;
  /** The folder that gets an in-toto Statement for each template. */
  readonly evidence?: string;
  readonly machine: Machine;
  /** Stops the probes and starts no more boots. Sandboxes are still destroyed. */
  readonly signal: AbortSignal;
  readonly onResult?: (result: BootResult, done: number, total: number) => void;
}

const DEFAULT_CONCURRENCY = 4;

/** Boots each template, probes it and destroys it. Bad usage throws before anything is created. */
export async function boot(references: readonly string[], given: BootOptions): Promise<BootReport> {
  const { machine, signal } = given;
  const options = {
    ...given,
    runtime: given.runtime === undefined ? undefined : runtimeNamed(given.runtime),
  };
  const canary = options.canary === undefined ? undefined : parseCanary(options.canary);
  const selected = await select(locatorFor(options), references, options.all);
  const shared = { signal, canary, providers: new Providers(await withRoots(options)) };
  const evidence =
    options.evidence === undefined ? undefined : new EvidenceFolder(options.evidence, options.cwd);
  const recorder = new Recorder(selected, machine, evidence);

  const results: BootResult[] = [];
  // The workers share one iterator, so each template is taken once.
  const queue = selected.entries();
  let done = 0;
  const work = async () => {
    for (const [index, each] of queue) {
      const result = await bootOne(each, options, shared, recorder);
      results[index] = result;
      options.onResult?.(result, ++done, selected.length);
    }
  };
  await Promise.all(
    Array.from(
      { length: Math.min(options.concurrency ?? DEFAULT_CONCURRENCY, selected.length) },
      work,
    ),
  );
  return { formatVersion: 1, results };
}

async function select(
  locator: Locator,
  references: readonly string[],
  all = false,
): Promise<Selected[]> {
  if (all === references.length > 0)
    throw new SandpactError("usage", "boot takes either templates or --all");
  if (!all) return references.map((reference) => selectTemplate(locator, reference));
  const project = homeProject(locator);
  // A faulty config is one usage error, and not a failure of every template.
  await Linter.for(project);
  const active = project.folders.filter(({ archived }) => !archived);
  if (active.length === 0)
    throw new SandpactError(
      "usage",
      "there is nothing to boot: this project has no active template; create one with `sandpact new ID`",
    );
  return active.map((folder) => ({ project, template: project.load(folder) }));
}

/** Whatever goes wrong is in the result, so that one failure does not stop the other boots. */
async function bootOne(
  selected: Selected,
  options: BootOptions,
  shared: LifeOptions,
  recorder: Recorder,
): Promise<BootResult> {
  const { folder, fields } = selected.template;
  const result: BootResult = {
    template: folder.id,
    runtime: options.runtime ?? fields.get("runtime").value ?? null,
    verdict: "error",
    readyMs: null,
    destroyed: true,
    cost: 0,
    checks: [],
    notes: [],
    findings: [],
  };
  let life: Life | undefined;
  let keep: ReturnType<Recorder["begin"]> | undefined;
  let imageId: string | undefined;
  try {
    const prepared = await prepare(selected, options);
    keep = recorder.begin(selected, prepared.template);
    if (prepared.findings.some(isError)) throw refusal(folder.id, prepared.findings);
    result.notes.push(...prepared.notes);
    result.findings.push(...prepared.findings);
    life = new Life(prepared, { ...shared, onEvent: (event) => record(result, event, prepared) });
    await life.open();
    if (options.evidence) imageId = await life.imageId();
    if (hasOwnPhase(prepared)) {
      await life.enterSetup();
      await life.leaveSetup();
    }
    result.verdict = worstOf(result.checks);
  } catch (error) {
    Object.assign(result, failure(error, options.signal));
  }
  await life?.close().catch((leak) => {
    result.verdict = "error";
    result.error = [result.error, messageOf(leak)].filter(Boolean).join("; ");
  });
  const isChanged = options.runtime !== undefined || Object.keys(options.set ?? {}).length > 0;
  keep ??= recorder.begin(selected, isChanged ? undefined : selected.template);
  return keep(result, imageId ?? null);
}

function record(result: BootResult, event: SandboxEvent, { plan }: Prepared): void {
  if (event.type === "note") result.notes.push(`${event.note.replace(/^t/, "T")}.`);
  if (event.type === "check") result.checks.push(event.check);
  if (event.type === "created")
    Object.assign(result, { sandbox: event.id, readyMs: event.readyMs });
  if (event.type !== "closed") return;
  const { hourly } = plan.price;
  const hours = result.sandbox ? event.livedMs / 3_600_000 : 0;
  result.run = event.run;
  result.destroyed = !event.leak;
  result.cost = hourly === null ? null : dollars(hourly * hours);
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
