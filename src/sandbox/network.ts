import { duringSetup, needsProxy, type Phase } from "../egress/brokered.js";
import { withNodeExtras } from "../egress/certificates.js";
import { type Door, doorsOf, gapNotes, gapOf } from "../egress/direct.js";
import { EgressProxy, type ProxyOptions } from "../egress/proxy.js";
import { publish } from "../egress/publish.js";
import { type Listener, type Loopback, Relay } from "../egress/relay.js";
import { GUEST_PROXY_PORT, publishedPorts } from "../egress/variables.js";
import { SandpactError } from "../finding/error.js";
import type { Sandbox } from "../runtimes/driver.js";
import type { Spec } from "../runtimes/spec.js";
import { isWithin } from "../source/tree.js";
import { Refusals } from "./refused.js";
import { onSystemPath } from "./system-path.js";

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
  /** Cuts every connection, and leaves no way in or out until `resume`. */
  suspend(): Promise<void>;
  /** The next command gets that phase's hosts. */
  resume(phase: Phase): Promise<void>;
  close(): Promise<void>;
}

interface Way {
  readonly phase: Phase;
  readonly proxy: EgressProxy;
  readonly relay: Relay;
}

export async function openNetwork(
  loopback: Loopback,
  spec: Spec,
  options: ProxyOptions,
): Promise<Network> {
  let refusals = new Refusals();
  const obstacles = new Map<string, string>();
  const startProxy = (phase: Phase) =>
    EgressProxy.start(phase === "setup" ? duringSetup(spec) : spec, {
      ...options,
      roots: withNodeExtras(options.roots ?? []),
      onObstacle(host, obstacle) {
        if (obstacles.size < MOST_OBSTACLES) obstacles.set(host, obstacle);
      },
      onUse: (use) => options.onUse?.(phase === "setup" ? { ...use, inSetup: true } : use),
      onConnection(connection) {
        if (phase === open?.phase) refusals.add(connection);
        options.onConnection?.(phase === "setup" ? { ...connection, inSetup: true } : connection);
      },
    });
  const { doors, gaps } = doorsOf(spec);
  const isMountedOver = spec.mounts.some(({ guestPath }) => isWithin("/etc/hosts", guestPath));
  const hasNames = loopback.hasNames && !isMountedOver;
  const shut = new Set<Door>();
  const spawn = (argv: readonly string[]) => loopback.spawn(onSystemPath(spec, argv));
  function relayTo(proxy: EgressProxy): Relay {
    const toProxy = { address: "127.0.0.1", port: GUEST_PROXY_PORT, accept: proxy.accept };
    const toHosts = (hasNames ? doors : []).map(
      (door): Listener => ({
        ...door,
        accept: (connection) => proxy.acceptFor(door, connection),
        onUnable: () => shut.add(door),
      }),
    );
    return new Relay({ ...loopback, spawn }, needsProxy(spec) ? [toProxy, ...toHosts] : []);
  }

  // Set-up has a proxy and a relay of its own, so nothing that it holds can lead to the envelope's.
  const forWork = await startProxy("work");
  let open: Way | undefined = { phase: "work", proxy: forWork, relay: relayTo(forWork) };
  let isClosed = false;
  const published: Awaited<ReturnType<typeof publish>>[] = [];
  async function suspend() {
    const way = open;
    open = undefined;
    if (way?.phase === "setup") way.proxy.close();
    await way?.relay.close();
  }
  async function resume(phase: Phase) {
    const proxy = phase === "setup" ? await startProxy(phase) : forWork;
    // An earlier phase's refusal is no evidence for this one.
    refusals = new Refusals();
    if (!isClosed) open = { phase, proxy, relay: relayTo(proxy) };
  }
  async function dial(port: number) {
    if (open?.phase === "work") return open.relay.dial(port);
    throw new SandpactError("usage", "the sandbox's ports are closed");
  }
  const close = () => {
    isClosed = true;
    for (const each of published) each.close();
    forWork.close();
    return suspend();
  };
  try {
    await open.relay.start();
    for (const port of publishedPorts(spec)) published.push(await publish({ dial }, port));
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
    proxy: needsProxy(spec)
      ? { guestPort: GUEST_PROXY_PORT, refusals: () => refusals.list(), obstacleAt }
      : undefined,
    notes: gapNotes([
      ...gaps,
      hasNames
        ? gapOf([...shut], CANNOT_LISTEN)
        : gapOf(doors, "sandpact does not write this sandbox's /etc/hosts"),
    ]),
    certificate: forWork.certificate,
    ingress: { published, listen },
    useSecrets: async (values) => forWork.useSecrets(values),
    mend: async () => open?.relay.start().catch(() => {}),
    suspend,
    resume,
    close,
  };
}
