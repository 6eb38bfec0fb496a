import { Bound } from "../../envelope/bound.js";
import { formatSite, targetOf } from "../../envelope/request.js";
import { listed } from "../../finding/words.js";
import type { Check } from "../../generated/types.js";
import type { Sandbox } from "../../runtimes/driver.js";
import type { Promised } from "../../runtimes/planned.js";
import type { Spec } from "../../runtimes/spec.js";
import { known, sampled } from "../egress/evidence.js";
import { locate } from "../egress/outside.js";
import { conceded, isAcceptedGap, type Judgement, unproven } from "../probe.js";
import { askFromGuest } from "./hosted.js";
import { type Outsider, outsidersOf } from "./outsiders.js";
import { askThroughProxy } from "./proxied.js";

/** One filter judges them all, and each costs the guest a command. */
const MOST_HOSTS_TRIED = 4;

interface Context {
  readonly spec: Spec;
  readonly promises: readonly Promised[];
  readonly signal: AbortSignal;
}

const sitesOf = ({ requests }: Spec) => new Map(requests.map((rule) => [formatSite(rule), rule]));

export function listRequestsProbe(spec: Spec): Pick<Check, "check" | "declared">[] {
  const sites = [...sitesOf(spec).keys()];
  return sites.length > 0 ? [{ check: "requests", declared: `no other to ${listed(sites)}` }] : [];
}

/** Sends requests that the rules do not allow, and only such as change nothing if they get through. */
export async function probeRequests(sandbox: Sandbox, context: Context): Promise<Check[]> {
  const { spec, signal } = context;
  const [listing] = listRequestsProbe(spec);
  if (!listing) return [];
  if (isAcceptedGap(context, "requests"))
    return [{ ...listing, ...conceded("every request to these hosts is allowed, as a gap") }];

  const outsiders = [...sitesOf(spec).values()]
    .slice(0, MOST_HOSTS_TRIED)
    .flatMap((site) => outsidersOf(site, spec.requests));
  const judgements = await ask(sandbox, outsiders, signal, spec.compute.maxProcesses);
  const judgement = sampled(judgements.map(known))();
  const shortfall = judgement.verdict === "held" ? await wayAround(spec, signal) : undefined;
  return [{ ...listing, ...(shortfall ?? judgement) }];
}

/** A tunnel to another name is not read, so a request in it can name a ruled host at the same address. */
async function wayAround(spec: Spec, signal: AbortSignal): Promise<Judgement | undefined> {
  const allowed = new Bound(spec.egress.map((target) => ({ kind: "egress", target })));
  const decrypted = new Set(spec.brokered.map(formatSite));
  const names = spec.egress.flatMap(({ host }) => (host.kind === "name" ? host.name : []));
  const ruled = [...sitesOf(spec).values()];
  const hosts = [...new Set([...names, ...ruled.map(({ host }) => host)])];
  const found = await Promise.all(hosts.map((host) => locate(host, signal)));
  const addresses = new Map(hosts.map((host, index) => [host, found[index]?.addresses ?? []]));
  for (const { host, port } of ruled) {
    const other = names.find(
      (name) =>
        allowed.covers({ kind: "egress", target: targetOf({ host: name, port }) }) &&
        !decrypted.has(formatSite({ host: name, port })) &&
        addresses.get(name)?.some((address) => addresses.get(host)?.includes(address)),
    );
    if (other) {
      return conceded(
        `${other} shares an address with ${host}, so a request sent there can name ${host} and escape its rules, though with no secret; to close that, move ${other} to allowedRequests`,
      );
    }
  }
  return undefined;
}

async function ask(
  sandbox: Sandbox,
  outsiders: readonly Outsider[],
  signal: AbortSignal,
  maxProcesses?: number,
): Promise<Judgement[]> {
  const { proxy } = sandbox;
  if (!proxy) return askFromGuest(sandbox, outsiders, { signal, maxProcesses });
  const places = await Promise.all(outsiders.map(({ host }) => locate(host, signal)));
  const judgements: Judgement[] = [];
  for (const [index, outsider] of outsiders.entries()) {
    judgements.push(
      places[index]?.isOffLimits
        ? unproven(`${outsider.host} has no address that a probe may dial`)
        : await askThroughProxy(sandbox, proxy, outsider, signal),
    );
  }
  return judgements;
}
