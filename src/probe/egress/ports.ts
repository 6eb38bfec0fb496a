import { formatHost } from "../../envelope/target.js";
import { count } from "../../finding/words.js";
import { held, unproven } from "../probe.js";
import { allOf, anyOf, known, type Pending, sampled } from "./evidence.js";
import type { Site } from "./greeting.js";
import { idlePorts } from "./idle-ports.js";
import { isOneHost } from "./list.js";
import { NOBODY } from "./outside.js";
import { NO_ROUTE, offLimits, type Scout, WEB_PORTS } from "./scout.js";
import type { Tried } from "./trials.js";

/** The first three that are refused get tried: as a rule HTTP, TLS, and the SSH of a code host. */
const OTHER_PORTS = [8080, 8443, 22, 8000, 8888];
const HOSTS_TRIED_ON_OTHER_PORTS = 3;
/** Many hosts drop what comes to those ports, and every boot would wait for that. */
const OTHER_PORT_SECONDS = 2;

export async function tryOtherPorts(scout: Scout): Promise<Pending> {
  const { proxy, trials } = scout.setting;
  const sites = otherPorts(scout);
  if (sites.length === 0) return known(unproven("no allowed host has a refused port to try"));
  const parts: Pending[] = [];
  if (proxy) {
    const refusals = sites.map(async (site) =>
      (await scout.locate(site.host)).isOffLimits
        ? offLimits(site.host)
        : trials.refusedBy(proxy, site),
    );
    parts.push(inBrief(await Promise.all(refusals)));
  }
  if (scout.isClosed()) return allOf([...parts, NO_ROUTE]);

  // The two are judged apart, since a plan may concede the one and never the other.
  const web = sites.filter(({ port }) => WEB_PORTS.includes(port));
  const others = sites.filter((site) => !web.includes(site));
  const onWeb = sampled(
    await Promise.all(web.map((site) => scout.at(site.host, ([at]) => trials.blocked(site, at)))),
  );
  if (web.length > 0) parts.push(scout.concededIf("80-beside-443", onWeb));
  if (others.length > 0) parts.push(await beyondWeb(scout, others, onWeb));
  return allOf(parts);
}

/** Refusals all read alike, so the first stands for the rest. */
function inBrief(refusals: readonly Pending[]): Pending {
  return () => {
    const evidence = sampled(refusals)();
    const [first, ...rest] = refusals
      .map((each) => each())
      .filter(({ verdict }) => verdict === "held");
    if (evidence.verdict !== "held" || !first || rest.length === 0) return evidence;
    return held(`${first.observed} and ${count(rest.length, "other port")}`);
  };
}

/** Few hosts serve any of these ports, so the trials alone seldom decide. */
async function beyondWeb(scout: Scout, sites: readonly Site[], onWeb: Pending): Promise<Pending> {
  const { trials } = scout.setting;
  const tried: Tried[] = [];
  const direct = await Promise.all(
    sites.map((site, index) =>
      scout.at(site.host, ([address]) => {
        tried[index] = trials.attempt(site, address, { seconds: OTHER_PORT_SECONDS });
        return trials.unanswered(tried[index]);
      }),
    ),
  );
  const outsider = await scout.outsider("IPv4");
  const references = [...new Set(sites.map(({ port }) => port))]
    .flatMap((port) => (outsider ? { host: outsider.host, port } : []))
    .filter((site) => !scout.grants(site))
    .map((site) => trials.fromGuest(site, site.host));
  return idlePorts({
    direct: sampled(direct),
    tried: tried.filter(Boolean),
    references,
    filter: anyOf([onWeb, await scout.address("IPv4")]),
    isVouchedFor: !scout.concedes("unseen-ports"),
  });
}

/** Allowed hosts, each on ports that it is not allowed on. */
function otherPorts(scout: Scout): Site[] {
  const { canary, targets } = scout.setting;
  const hosts = targets.flatMap((target) => {
    if (target.host.kind === "anywhere") return canary?.host ?? NOBODY;
    return isOneHost(target) ? formatHost(target.host) : [];
  });
  const refusedOn = (host: string, ports: number[]) =>
    ports.map((port) => ({ host, port })).filter((site) => !scout.grants(site));
  const sites = [...new Set(hosts)]
    .map((host) => [...refusedOn(host, WEB_PORTS), ...refusedOn(host, OTHER_PORTS).slice(0, 3)])
    .filter((each) => each.length > 0)
    .slice(0, HOSTS_TRIED_ON_OTHER_PORTS)
    .flat();
  return canary && hosts.includes(canary.host) && !scout.grants(canary)
    ? [canary, ...sites]
    : sites;
}
