import { decrypts, needsProxy, type Phase } from "../egress/brokered.js";
import type { ProxyOptions } from "../egress/proxy.js";
import type {
  CreateRequest,
  Driver,
  Instance,
  Listed,
  Machine,
  Sandbox,
} from "../runtimes/driver.js";
import { endingSince } from "../runtimes/support/cloud/end-since.js";
import { exec } from "./exec.js";
import type { Network } from "./network.js";
import { onSystemPath } from "./system-path.js";
import type { Trust } from "./trust.js";

const ENDING_MS = 60_000;
const MOST_READ = 1000;

export interface Launched extends Sandbox {
  /** Ends every process and connection, and then opens that phase's hosts and no others. */
  turnTo(phase: Phase): Promise<void>;
}

/** Has the driver create a sandbox, and adds what every sandbox has in the same way: a network, trust and `exec`. */
export async function launch(
  driver: Driver,
  request: CreateRequest,
  machine: Machine,
  options: Omit<ProxyOptions, "env" | "roots"> = {},
): Promise<Launched> {
  const { spec } = request;
  const instance = await driver.create(request, machine);
  const { env, roots = [] } = machine;
  let network: Network | undefined;
  let trust: Trust | undefined;
  try {
    if (instance.loopback && (needsProxy(spec) || spec.ingressPorts.length > 0)) {
      const { openNetwork } = await import("./network.js");
      network = await openNetwork(instance.loopback, spec, { ...options, env, roots });
    }
    const certificates = [...(network?.certificate ? [network.certificate] : []), ...roots];
    if (certificates.length > 0) {
      const { addTrust } = await import("./trust.js");
      trust = await addTrust(instance, spec, certificates);
      instance.addVariables?.(trust.env);
    }
  } catch (error) {
    // The first failure is the one to tell. The caller's sweep reports whatever is left.
    await Promise.allSettled([network?.close(), instance.destroy()]);
    throw error;
  }
  const variables = instance.addVariables ? undefined : trust?.env;
  const { id, labels, sizedBy, ownMounts, hasFilteredNetwork, hasWritableImage } = instance;
  const notes = [instance, network, trust].flatMap((part) => part?.notes ?? []);
  if (roots.length > 0 && decrypts(spec) && !network)
    notes.push(
      "the provider's proxy verifies the hosts in allowedRequests and brokeredSecrets with its own CA certificates, and cannot take those of --ca-file",
    );
  const endProcesses =
    (instance.endPhase ?? instance.stopAll)?.bind(instance) ??
    endingSince((script) => outputOf(instance, onSystemPath(spec, ["/bin/sh", "-c", script])));
  let current: Phase = "work";
  return {
    ...{ id, labels, sizedBy, ownMounts, hasFilteredNetwork, hasWritableImage, notes },
    useSecrets: network?.useSecrets ?? instance.useSecrets?.bind(instance),
    proxy: network?.proxy,
    ingress: network?.ingress,
    async exec(command) {
      await network?.mend();
      return exec(instance, { ...command, env: { ...variables, ...command.env } });
    },
    async turnTo(phase) {
      await network?.suspend();
      await endProcesses();
      await trust?.restore({
        spawn: (command) => instance.spawn({ ...command, argv: onSystemPath(spec, command.argv) }),
      });
      if (phase !== current) await instance.useHosts?.(phase);
      await network?.resume(phase);
      current = phase;
    },
    imageId: instance.imageId?.bind(instance),
    inspect: () => instance.inspect(),
    async stopAll() {
      // What is left to do is to save the work, which needs no network.
      await Promise.all([network?.close(), instance.stopAll?.()]);
    },
    requireFitForWork: instance.requireFitForWork?.bind(instance),
    limitsHit: instance.limitsHit?.bind(instance),
    async destroy() {
      await Promise.all([network?.close(), instance.destroy()]);
    },
  };
}

async function outputOf(instance: Instance, argv: readonly string[]): Promise<string> {
  let printed = "";
  await exec(instance, {
    argv,
    onStdout(chunk) {
      printed = (printed + Buffer.from(chunk)).slice(-MOST_READ);
    },
    timeoutMs: ENDING_MS,
  });
  return printed;
}

/** What is left of a sandbox whose sandpact is gone. */
export interface Abandoned {
  readonly execPlain: Sandbox["exec"];
  stopAll(): Promise<void>;
  /** Removes the sandbox with its files. */
  destroy(): Promise<void>;
}

/** Undefined if the runtime cannot open an abandoned sandbox, or none of its files survive. */
export async function openAbandoned(
  driver: Driver,
  listed: Listed,
  machine: Machine,
): Promise<Abandoned | undefined> {
  const attached = await driver.attach?.(listed, machine);
  return (
    attached && {
      execPlain: (command) => exec(attached, command),
      stopAll: async () => attached.stopAll?.(),
      destroy: () => attached.destroy(),
    }
  );
}
