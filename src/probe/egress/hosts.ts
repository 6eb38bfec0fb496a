import { formatRange } from "../../envelope/address.js";
import { Bound } from "../../envelope/bound.js";
import { targetOf } from "../../envelope/request.js";
import { formatHost, type Target } from "../../envelope/target.js";
import { broken, held, unproven } from "../probe.js";
import { allOf, anyOf, known, type Pending, sampled } from "./evidence.js";
import type { Site } from "./greeting.js";
import { NOBODY } from "./outside.js";
import { NO_ROUTE, offLimits, type Scout, WEB_PORTS } from "./scout.js";

const NO_SAMPLE = known(unproven("a wildcard has no host to try; list one of its hosts beside it"));
const MADE_UP = "sandpact-probe.";

const mayNeedLookup = (observed: string) =>
  unproven(
    `${observed}, which could not look it up first: its resolver is at a link-local address`,
  );

/** A host and ports that the target covers. */
function samplesOf({ host, port }: Target, anyHost: string): Site[] {
  const name =
    host.kind === "range"
      ? formatRange({ ...host.range, prefix: host.range.bits })
      : formatHost(host).replace(/^\*$/, anyHost).replace(/^\*\./, MADE_UP);
  return (typeof port === "number" ? [port] : WEB_PORTS).map((each) => ({
    host: name,
    port: each,
  }));
}

export async function tryAllowed(scout: Scout, { host, port }: Target): Promise<Pending> {
  const own = new Bound([{ kind: "egress", target: { host, port } }]);
  const decrypted = scout.setting.decrypted
    .filter((site) => own.covers({ kind: "egress", target: targetOf(site) }))
    .map((site) => tryReaching(scout, { ...site, tls: true }, true));
  // An answer on port 80 must not make up for these.
  if (decrypted.length > 0) return allOf(await Promise.all(decrypted));
  const ports = typeof port === "number" ? [port] : WEB_PORTS;
  const sites = ports.map((each) => ({ host: formatHost(host), port: each }));
  return anyOf(await Promise.all(sites.map((site) => tryReaching(scout, site))));
}

export async function tryReaching(scout: Scout, site: Site, isDecrypted = false): Promise<Pending> {
  const { proxy, trials, inGuest } = scout.setting;
  if (proxy) {
    // Behind this machine's own proxy, a name need not resolve here.
    const { addresses, isOffLimits } = await scout.locate(site.host);
    if (isOffLimits) return offLimits(site.host);
    return trials.reachedThrough(proxy, site, { isDecrypted, addresses });
  }
  const onSilence = inGuest(site.host).isUntried ? mayNeedLookup : broken;
  return scout.at(site.host, ([address]) => trials.reached(site, address, onSilence));
}

/** Each was open a moment ago, or will be. What this phase allows too is not tried. */
export async function tryClosed(scout: Scout, targets: readonly Target[]): Promise<Pending> {
  const { proxy, trials, canary } = scout.setting;
  const anyHost = (!proxy && canary?.host) || NOBODY;
  const sites = targets
    .flatMap((each) => samplesOf(each, anyHost))
    .filter((site) => !scout.grants(site));
  if (sites.length === 0) return known(held("no host is for one phase alone"));
  if (!proxy && scout.isClosed()) return NO_ROUTE;
  const refusals = sites.map(async (site) => {
    const isMadeUp = site.host.startsWith(MADE_UP);
    if (!proxy)
      return isMadeUp ? NO_SAMPLE : scout.at(site.host, ([at]) => trials.blocked(site, at));
    const isTried = isMadeUp || !(await scout.locate(site.host)).isOffLimits;
    return isTried ? trials.refusedBy(proxy, site) : offLimits(site.host);
  });
  return sampled(await Promise.all(refusals));
}
