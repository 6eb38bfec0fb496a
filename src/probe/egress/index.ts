import { setMaxListeners } from "node:events";
import routesScript from "../../../guest/probe/routes.sh?raw";
import type { Environment } from "../../egress/upstream.js";
import { formatRange, parseRange } from "../../envelope/address.js";
import type { Target } from "../../envelope/target.js";
import type { Check } from "../../generated/types.js";
import type { Sandbox } from "../../runtimes/driver.js";
import type { Promised } from "../../runtimes/planned.js";
import type { Spec } from "../../runtimes/spec.js";
import { type Facts, runScript } from "../guest.js";
import { isAcceptedGap, unproven } from "../probe.js";
import { Attempts } from "./attempts.js";
import { excused, known } from "./evidence.js";
import type { Site } from "./greeting.js";
import { lookUpInGuest } from "./guest-addresses.js";
import { decrypted, type EgressProbe, egressProbes, reachable } from "./list.js";
import { EgressProber } from "./prober.js";
import { readRoutes } from "./routes.js";
import { Trials } from "./trials.js";

export interface EgressContext {
  readonly spec: Spec;
  readonly promises: readonly Promised[];
  readonly canary?: URL;
  /**
   * Names this machine's proxy, for the controls. Give it only for a sandbox on the open internet: one
   * inside the same network is kept from the canary by that network, whatever its own filter does.
   */
  readonly controlEnv?: Environment;
  readonly signal: AbortSignal;
  /** From a script that included routes.sh. With them, a closed sandbox needs no command here. */
  readonly facts?: Facts;
  /** The other phase's hosts. They add the check `egress:closed`. */
  readonly closed?: readonly Target[];
}

const MOST_HOSTS_TRIED = 64;
const ROUTES_TIMEOUT_MS = 30_000;

export async function probeEgress(sandbox: Sandbox, context: EgressContext): Promise<Check[]> {
  const { spec, promises, canary, signal } = context;
  // Every lookup and control waits on it at once.
  setMaxListeners(0, signal);
  const facts =
    context.facts ??
    (await runScript(sandbox, routesScript, { signal, timeoutMs: ROUTES_TIMEOUT_MS }));
  const enforcement = promises.find(({ field }) => field === "egress");
  const { maxProcesses } = spec.compute;
  const attempts = new Attempts(maxProcesses);
  const trials = new Trials(attempts, signal, context.controlEnv);
  const isLocal = sandbox.sizedBy !== "vm" && !sandbox.hasFilteredNetwork;
  const targets = reachable(spec);
  const names = [
    ...targets.flatMap(({ host }) => (host.kind === "name" ? host.name : [])),
    ...spec.brokered.map(({ host }) => host),
  ];
  const lookedUp = isLocal ? [] : [...new Set(names)].slice(0, MOST_HOSTS_TRIED);
  const prober = new EgressProber({
    targets,
    decrypted: decrypted(spec),
    enforcement,
    canary: canary && siteOf(canary),
    routes: readRoutes(facts),
    isLocal,
    isFilteredByAddress: sandbox.hasFilteredNetwork === true,
    inGuest: await lookUpInGuest(sandbox, lookedUp, { signal, maxProcesses }),
    proxy: sandbox.proxy,
    trials,
    signal,
  });
  const probes: EgressProbe[] = egressProbes(spec);
  if (context.closed) {
    const targets = context.closed.slice(0, MOST_HOSTS_TRIED);
    probes.push({ kind: "closed", check: "egress:closed", declared: "refused", targets });
  }
  try {
    const checks = await Promise.all(
      probes.map(async (probe, index) => {
        const pending =
          probe.kind === "allow" && index >= MOST_HOSTS_TRIED
            ? known(unproven(`only the first ${MOST_HOSTS_TRIED} hosts are tried`))
            : await prober.prepare(probe);
        return {
          ...probe,
          evidence: isAcceptedGap(context, "egress") ? excused(pending) : pending,
        };
      }),
    );
    await Promise.all([attempts.run(sandbox, signal), trials.settled()]);
    return checks.map(({ check, declared, evidence }) => ({ check, declared, ...evidence() }));
  } finally {
    await prober.close();
  }
}

function siteOf({ protocol, hostname, port, pathname, search }: URL): Site {
  const tls = protocol === "https:";
  const host = hostname.replace(/^\[|[\].]$/g, "");
  const address = parseRange(host);
  return {
    host: address ? formatRange(address) : host,
    port: Number(port) || (tls ? 443 : 80),
    tls,
    path: pathname + search,
  };
}
