import { setTimeout as delay } from "node:timers/promises";
import { duringSetup } from "../egress/brokered.js";
import { messageOf, SandpactError } from "../finding/error.js";
import type { Check } from "../generated/types.js";
import { type ProbeContext, probe } from "../probe/index.js";
import { hasOwnPhase } from "../probe/list.js";
import { probeAfterSetup, probeInSetup } from "../probe/setup.js";
import type { Prepared } from "../project/prepare.js";
import { devcontainerPath } from "../registry/devcontainer-file.js";
import type { ExecRequest, ExecResult, HitLimit, Sandbox } from "../runtimes/driver.js";
import { dummyBrokered } from "../runtimes/dummy-slots.js";
import { RUNTIMES } from "../runtimes/index.js";
import type { Labels } from "../runtimes/labels.js";
import type { Spec } from "../runtimes/spec.js";
import type { PublishedPort } from "../work.js";
import { CLOUD_CANARY } from "./canary.js";
import { destroyRun } from "./destroy.js";
import type { SandboxEvent } from "./events.js";
import { guardMounts } from "./guard-checkout.js";
import { type Launched, launch } from "./launch.js";
import { newLabels } from "./ownership.js";
import type { Provider, Providers } from "./providers.js";
import { systemId } from "./system-id.js";
import { onSystemPath } from "./system-path.js";
import { withToolAdvice } from "./tool-advice.js";

/** A cloud may still be starting a sandbox whose create has failed here. */
const LATE_CREATE_MS = 2000;

export interface LifeOptions {
  readonly providers: Providers;
  /** Stops the opening. It has no effect on a sandbox that is open. */
  readonly signal: AbortSignal;
  readonly canary?: URL;
  /** Leaves the canary out behind a proxy that allows every host, where it is free to be down. */
  readonly skipsAllowedCanary?: boolean;
  /** It must not throw. */
  readonly onEvent?: (event: SandboxEvent) => void;
}

interface Proven {
  readonly id: string;
  readonly checks: Check[];
  readonly deadline: number;
  readonly hasProxy: boolean;
  readonly ports: readonly PublishedPort[];
}

/** One sandbox, from its create to its confirmed end. `boot`, `run` and `open` all go through this. */
export class Life {
  readonly labels: Labels;
  readonly #limitsHit = new Set<HitLimit>();
  #sandbox?: Launched;
  #attempt?: { readonly provider: Provider; readonly startedAt: number };
  #probing?: ProbeContext;
  /** Where its host tools are. */
  #installations: readonly string[] = [];
  #isProbed = false;
  #closing?: Promise<void>;

  constructor(
    private readonly prepared: Prepared,
    private readonly options: LifeOptions,
  ) {
    this.labels = newLabels(prepared.spec.id);
  }

  /** Creates and probes, with no real secret. Whether or not it throws, call `close` afterwards. */
  async open(): Promise<Proven> {
    const { template, project, runtime, promises } = this.prepared;
    const { providers, signal } = this.options;
    // A value that was masked as a secret, and then waived, is still what the workload needs.
    const env = template.fields.get("env").unmaskedValue ?? {};
    const { mounts, hidden, links, notes, variables } = guardMounts(
      this.prepared,
      providers.machine,
    );
    const spec = { ...this.prepared.spec, env: { ...env, ...variables } };
    const plan = RUNTIMES[runtime].plan(spec);
    for (const note of notes) this.#emit({ type: "note", note });
    const provider = await providers.awaitTurn(runtime, spec.options, signal);
    const { timeoutSeconds } = spec.compute;
    const lifetime = Math.min(timeoutSeconds, plan.limits?.timeoutSeconds ?? timeoutSeconds);
    const deadline = Date.now() + lifetime * 1000;

    this.#attempt = { provider, startedAt: performance.now() };
    const { root } = project.config;
    const devcontainerFile = devcontainerPath(template);
    const { labels } = this;
    this.#installations = mounts.flatMap((mount) => ("tool" in mount ? mount.guestPath : []));
    const request = { plan, spec, labels, mounts, hidden, links, root, devcontainerFile, signal };
    const sandbox = await launch(provider.driver, request, provider.machine, {
      onConnection: (connection) => this.#ofWorkload({ type: "connection", ...connection }),
      onUse: (use) => this.#ofWorkload({ type: "use", ...use }),
      onNote: (note) => this.#ofWorkload({ type: "note", note }),
    });
    this.#sandbox = sandbox;
    this.#emit({ type: "created", id: sandbox.id, readyMs: this.#elapsedMs() });
    for (const note of sandbox.notes ?? []) this.#emit({ type: "note", note });
    signal.throwIfAborted();

    await this.useSecrets(dummyBrokered(spec));
    this.#probing = {
      spec: { ...spec, mounts, ...plan.probed },
      promises,
      limits: plan.limits,
      // A cluster may be inside this machine's own network, whose firewall would pass for its filter.
      controlEnv: provider.isCloud && runtime !== "kubernetes" ? provider.machine.env : undefined,
      marker: providers.marker,
      signal,
    };
    const checks = await this.#probe(probe, spec);
    const ports = (sandbox.ingress?.published ?? []).map(({ port, address }) => ({
      port,
      address,
    }));
    return { id: sandbox.id, checks, deadline, hasProxy: sandbox.proxy !== undefined, ports };
  }

  /** Opens set-up's hosts in place of the envelope's, and gives the checks of that. */
  async enterSetup(): Promise<Check[]> {
    const { runtime, spec } = this.prepared;
    this.#emit({ type: "setup" });
    if (!hasOwnPhase(this.prepared)) return this.endProcesses().then(() => []);
    await this.#live().turnTo("setup");
    const inForce = duringSetup(spec);
    // What a provider concedes depends on the hosts.
    const { egress } = RUNTIMES[runtime].plan(inForce).enforcement;
    const promises = this.prepared.promises.map((row) =>
      row.field === "egress" ? { field: row.field, accepted: row.accepted, ...egress } : row,
    );
    return this.#probe(
      (sandbox, context) => probeInSetup(sandbox, { ...context, promises }),
      inForce,
    );
  }

  /** Ends all that set-up started, gives the envelope's hosts back, and probes them again. */
  async leaveSetup(): Promise<Check[]> {
    await this.#live().turnTo("work");
    const { spec } = this.prepared;
    const exec = (request: ExecRequest) =>
      this.exec({ ...request, argv: onSystemPath(spec, request.argv) });
    return this.#probe((sandbox, context) => probeAfterSetup({ ...sandbox, exec }, context), spec);
  }

  /** Ends every process, and leaves the sandbox fit for work. */
  readonly endProcesses = async (): Promise<void> => this.#live().turnTo("work");

  readonly imageId = async (): Promise<string | undefined> => {
    const { runtime } = this.prepared;
    if (RUNTIMES[runtime].imageKind !== "folder") return this.#live().imageId?.();
    return systemId(this.#live(), this.#installations);
  };

  readonly exec = async (request: ExecRequest): Promise<ExecResult> => this.#live().exec(request);

  /** Gives the values of the brokered secrets to what sets them, outside the sandbox. */
  async useSecrets(values: Readonly<Record<string, string>>): Promise<void> {
    const { spec, runtime } = this.prepared;
    if (spec.brokered.length === 0) return;
    const sandbox = this.#live();
    if (!sandbox.useSecrets)
      throw new SandpactError(
        "refused",
        `${runtime} cannot broker a secret; choose another runtime with the help of \`sandpact plan --compare\``,
      );
    await sandbox.useSecrets(values);
  }

  readonly requireFitForWork = async (): Promise<void> => this.#live().requireFitForWork?.();

  readonly stopAll = async (): Promise<void> => this.#live().stopAll?.();

  readonly limitsHit = async (): Promise<HitLimit[]> => {
    for (const limit of (await this.#live().limitsHit?.()) ?? []) {
      if (!this.#limitsHit.has(limit)) this.#emit({ type: "limit", limit });
      this.#limitsHit.add(limit);
    }
    return [...this.#limitsHit];
  };

  /** Throws, naming the sandbox, unless it is confirmed that it is gone. Safe to call twice. */
  readonly close = (): Promise<void> => {
    this.#closing ??= this.#destroy();
    return this.#closing;
  };

  /** Closes it because of `error`, and throws that, together with any leak. */
  async abandon(error: unknown): Promise<never> {
    await this.close().catch((leak) => {
      throw new SandpactError("provider", `${messageOf(error)}; ${messageOf(leak)}`);
    });
    throw error;
  }

  /** What connects meanwhile is the probes', and is no event. */
  async #probe(how: typeof probe, inForce: Spec): Promise<Check[]> {
    const { providers, signal } = this.options;
    const sandbox = this.#live();
    if (!this.#probing) throw new SandpactError("usage", "the sandbox is not open");
    this.#isProbed = false;
    const probed = await how(sandbox, { ...this.#probing, canary: this.#canary(inForce, sandbox) });
    signal.throwIfAborted();
    this.#isProbed = true;
    const checks = probed.map((check) => withToolAdvice(check, this.prepared, providers.machine));
    for (const check of checks) this.#emit({ type: "check", check });
    return checks;
  }

  #canary({ egress }: Spec, { proxy }: Sandbox): URL | undefined {
    const { canary, skipsAllowedCanary } = this.options;
    const isAllowed = proxy && egress.some(({ host }) => host.kind === "anywhere");
    if (isAllowed && skipsAllowedCanary) return undefined;
    return canary ?? (this.#attempt?.provider.isCloud ? new URL(CLOUD_CANARY) : undefined);
  }

  async #destroy(): Promise<void> {
    if (!this.#attempt) return;
    const { driver, machine, isCloud } = this.#attempt.provider;
    const sandbox = this.#sandbox;
    // If this fails, the sweep by label tries again, and it is the sweep that confirms.
    await Promise.allSettled([sandbox?.destroy()]);
    let leak = await destroyRun(driver, this.labels, machine);
    const livedMs = this.#elapsedMs();
    if (!sandbox && isCloud && !leak) {
      await delay(LATE_CREATE_MS);
      leak = await destroyRun(driver, this.labels, machine);
    }
    if (leak && sandbox && !leak.includes(sandbox.id)) leak = `${sandbox.id}: ${leak}`;
    this.#emit({ type: "closed", run: this.labels.run, livedMs, leak });
    if (leak)
      throw new SandpactError("provider", `NOT DESTROYED: ${leak}. Run \`sandpact reap --yes\``);
  }

  #live(): Launched {
    if (this.#sandbox && this.#closing === undefined) return this.#sandbox;
    throw new SandpactError("usage", `the sandbox ${this.#sandbox?.id} is closed`);
  }

  #elapsedMs(): number {
    return Math.round(performance.now() - (this.#attempt?.startedAt ?? 0));
  }

  #ofWorkload(event: SandboxEvent): void {
    if (this.#isProbed) this.#emit(event);
  }

  #emit(event: SandboxEvent): void {
    this.options.onEvent?.(event);
  }
}
