import { hasEgress } from "../egress/brokered.js";
import { withNodeExtras } from "../egress/certificates.js";
import { type Door, doorsOf, gapNotes, gapOf } from "../egress/direct.js";
import { EgressProxy, type ProxyOptions } from "../egress/proxy.js";
import { publish } from "../egress/publish.js";
import { type Listener, type Loopback, Relay } from "../egress/relay.js";
import { GUEST_PROXY_PORT, publishedPorts } from "../egress/variables.js";
import type { Sandbox } from "../runtimes/driver.js";
import type { Spec } from "../runtimes/spec.js";
import { isWithin } from "../source/tree.js";
import { Refusals } from "./refused.js";

/** More than the probes try, which come first. A workload can cause any number. */
const MOST_OBSTACLES = 256;
const CANNOT_LISTEN =
  "that needs perl, python3 or node in the image, and below port 1024 a kernel that allows it";

/** All the network that a sandbox with only a loopback gets: a proxy out, and its ports in. */
export interface Network extends Pick<Sandbox, "proxy" | "ingress" | "useSecrets" | "notes"> {
  /** The authority that the sandbox must trust, if any host is decrypted. */
  readonly certificate?: string;
  /** Starts the relay again if a command has killed it. A command may run though that fails. */
  mend(): Promise<void>;
  close(): Promise<void>;
}

export async function openNetwork(
  loopback: Loopback,
  spec: Spec,
  options: ProxyOptions,
): Promise<Network> {
  const refusals = new Refusals();
  const obstacles = new Map<string, string>();
  const proxy = await EgressProxy.start(spec, {
    ...options,
    roots: withNodeExtras(options.roots ?? []),
    onObstacle(host, obstacle) {
      if (obstacles.size < MOST_OBSTACLES) obstacles.set(host, obstacle);
    },
    onConnection(connection) {
      refusals.add(connection);
      options.onConnection?.(connection);
    },
  });
  const toProxy = { address: "127.0.0.1", port: GUEST_PROXY_PORT, accept: proxy.accept };
  const { doors, gaps } = doorsOf(spec);
  const isMountedOver = spec.mounts.some(({ guestPath }) => isWithin("/etc/hosts", guestPath));
  const hasNames = loopback.hasNames && !isMountedOver;
  const shut = new Set<Door>();
  const toHosts = (hasNames ? doors : []).map(
    (door): Listener => ({
      ...door,
      accept: (connection) => proxy.acceptFor(door, connection),
      onUnable: () => shut.add(door),
    }),
  );
  const relay = new Relay(loopback, hasEgress(spec) ? [toProxy, ...toHosts] : []);
  const published: Awaited<ReturnType<typeof publish>>[] = [];
  const close = () => {
    for (const each of published) each.close();
    proxy.close();
    return relay.close();
  };
  try {
    await relay.start();
    for (const port of publishedPorts(spec)) published.push(await publish(relay, port));
  } catch (error) {
    await close();
    throw error;
  }

  async function listen(listeners: readonly Listener[]) {
    const second = new Relay(loopback, listeners);
    await second.start();
    return () => second.close();
  }
  const obstacleAt = (host: string) => obstacles.get(host);
  return {
    proxy: hasEgress(spec)
      ? { guestPort: GUEST_PROXY_PORT, refusals: refusals.list, obstacleAt }
      : undefined,
    notes: gapNotes([
      ...gaps,
      hasNames
        ? gapOf([...shut], CANNOT_LISTEN)
        : gapOf(doors, "sandpact does not write this sandbox's /etc/hosts"),
    ]),
    certificate: proxy.certificate,
    ingress: { published, listen },
    useSecrets: async (values) => proxy.useSecrets(values),
    mend: () => relay.start().catch(() => {}),
    close,
  };
}
