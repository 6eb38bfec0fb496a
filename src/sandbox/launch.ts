import type { Connection } from "../egress/policy.js";
import type { RunningProxy } from "../egress/proxy.js";
import { GUEST_PROXY_PORT } from "../egress/relay.js";
import type { CreateRequest, Driver, Listed, Machine, Sandbox } from "../runtimes/driver.js";
import { exec } from "./exec.js";
import { Refusals } from "./refused.js";

/** Has the driver create a sandbox, and adds what every sandbox has in the same way: a proxy and `exec`. */
export async function launch(
  driver: Driver,
  request: Omit<CreateRequest, "proxy">,
  machine: Machine,
  listener?: (connection: Connection) => void,
): Promise<Sandbox> {
  const refusals = new Refusals();
  const onConnection = (connection: Connection) => {
    refusals.add(connection);
    listener?.(connection);
  };
  const targets = request.spec.egress;
  let proxy: RunningProxy | undefined;
  const listen = async (socketPath: string, uid?: number) => {
    const { startProxy } = await import("../egress/proxy.js");
    proxy = await startProxy({ socketPath, targets, uid, onConnection });
  };
  const instance = await driver
    .create({ ...request, proxy: targets.length > 0 ? { listen } : undefined }, machine)
    .catch(async (error) => {
      await proxy?.close();
      throw error;
    });
  const { id, labels, sizedBy, ownMounts, hasFilteredNetwork, hasWritableImage } = instance;
  return {
    ...{ id, labels, sizedBy, ownMounts, hasFilteredNetwork, hasWritableImage },
    notes: instance.notes,
    proxy: proxy && { guestPort: GUEST_PROXY_PORT, refusals: refusals.list },
    exec: (command) => exec(instance, command),
    inspect: () => instance.inspect(),
    stopAll: instance.stopAll?.bind(instance),
    limitsHit: instance.limitsHit?.bind(instance),
    async destroy() {
      await proxy?.close();
      await instance.destroy();
    },
  };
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
