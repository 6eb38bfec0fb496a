import { setTimeout as sleep } from "node:timers/promises";
import { SandpactError } from "../../finding/error.js";
import { printable } from "../../finding/printable.js";
import type { CreateRequest } from "../driver.js";
import type { Cluster } from "./cluster.js";
import { type Explained, readPod, type StoredPod } from "./fleet.js";
import type { Manifests, Owner } from "./manifests.js";
import { nameOfRun, objectsOfRun } from "./plan.js";

const [FIRST_POLL_MS, LONGEST_POLL_MS] = [100, 2000];
/** Any other reason to wait may pass, as a first failed pull does. */
const HOPELESS = /^(?:ImagePullBackOff|ErrImageNeverPull|InvalidImageName|\w+Container\w*Error)$/;

/** One object at a time: given a list, kubectl would go on to the pod after a policy was refused. */
export async function createSandbox(
  cluster: Cluster,
  { plan, labels, signal }: CreateRequest<Manifests>,
): Promise<string> {
  const name = nameOfRun(labels.run);
  // EKS does not promise to filter a pod that has no owner. The first object, its policy, is that.
  let owner: Owner | undefined;
  for (const item of objectsOfRun(plan.options, labels)) {
    // A create is never cut off, or it might take effect after the caller's sweep.
    signal.throwIfAborted();
    const ownerReferences = item.kind === "Pod" && owner ? [owner] : undefined;
    const stdin = JSON.stringify({ ...item, metadata: { ...item.metadata, ownerReferences } });
    const create = cluster.args("create", "--filename=-", "--output=jsonpath={.metadata.uid}");
    const uid = (await cluster.cli.call(create, { stdin })).trim();
    owner ??= { apiVersion: item.apiVersion, kind: item.kind, name, uid };
  }
  await awaitRunning(cluster, name, signal);
  return name;
}

async function awaitRunning(cluster: Cluster, name: string, signal: AbortSignal): Promise<void> {
  const giveUpAt = Date.now() + cluster.startTimeoutMs;
  for (let pauseMs = FIRST_POLL_MS; ; pauseMs = Math.min(pauseMs * 1.5, LONGEST_POLL_MS)) {
    const { status } = await readPod(cluster, name);
    const { running, waiting, terminated } = status.containerStatuses?.[0]?.state ?? {};
    const failure = (what: string) =>
      new SandpactError("provider", `the pod ${name} ${what}: ${printable(explain(status))}`);
    if (terminated || status.phase === "Failed" || HOPELESS.test(waiting?.reason ?? ""))
      throw failure("cannot start");
    if (running) return;
    if (Date.now() >= giveUpAt) {
      const seconds = cluster.startTimeoutMs / 1000;
      throw failure(`did not start in ${seconds} s (see SANDPACT_KUBE_START_TIMEOUT_MS)`);
    }
    await sleep(pauseMs, undefined, { signal });
  }
}

function explain(status: StoredPod["status"]): string {
  const { waiting, terminated } = status.containerStatuses?.[0]?.state ?? {};
  const unmet = status.conditions?.find((condition) => condition.status === "False");
  const cause: Explained = [status, terminated, waiting, unmet].find((each) => each?.reason) ?? {};
  return [cause.reason ?? status.phase, cause.message].filter(Boolean).join(": ");
}
