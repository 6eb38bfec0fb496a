import { formatSite } from "../../envelope/request.js";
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
  return [{ ...listing, ...sampled(judgements.map(known))() }];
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
