import { SandpactError } from "../../finding/error.js";
import type { KubernetesOptions } from "../../generated/types.js";
import type { Machine } from "../driver.js";
import { Cli } from "../support/engine/cli.js";

const START_TIMEOUT_MS = 120_000;

/** One namespace of one cluster. */
export interface Cluster {
  readonly cli: Cli;
  /** kubectl's arguments for a verb there. */
  readonly args: (verb: string, ...rest: readonly string[]) => string[];
  readonly startTimeoutMs: number;
}

/**
 * Reads the kubeconfig, and calls no server. The context is named in every later call: with none,
 * kubectl would try localhost:8080, and a `use-context` in another shell would send a destroy astray.
 */
export async function findCluster(machine: Machine): Promise<Cluster> {
  const { env } = machine;
  const options: KubernetesOptions = machine.options ?? {};
  const timeout = env.SANDPACT_KUBE_START_TIMEOUT_MS || String(START_TIMEOUT_MS);
  if (!/^[1-9]\d{0,8}$/.test(timeout)) {
    const fault = "SANDPACT_KUBE_START_TIMEOUT_MS is not a whole number from 1 to 999999999";
    throw new SandpactError("provider", fault);
  }
  const cli = new Cli("kubectl", machine);
  const asked = options.context ?? env.SANDPACT_KUBE_CONTEXT;
  const view = ["config", "view", "--minify", "--output=jsonpath={.contexts[0]}"];
  const answer = await cli.attempt([...view, ...(asked ? [`--context=${asked}`] : [])]);
  if (answer.exitCode !== 0) {
    const help = "set KUBECONFIG, or name a context in SANDPACT_KUBE_CONTEXT";
    throw cli.failure(view, `${answer.stderr.trim()}; ${help}`);
  }
  const { name, context }: { name: string; context: { namespace?: string } } = JSON.parse(
    answer.stdout,
  );
  const namespace =
    options.namespace ?? (env.SANDPACT_KUBE_NAMESPACE || context.namespace || "default");
  return {
    cli,
    args: (verb, ...rest) => [verb, `--context=${name}`, `--namespace=${namespace}`, ...rest],
    startTimeoutMs: Number(timeout),
  };
}
