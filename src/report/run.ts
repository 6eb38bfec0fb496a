import { count, listed } from "../finding/words.js";
import type { RefusedHost, RunResult } from "../work.js";

const MOST_HOSTS_SHOWN = 20;

/** What a person must know after a run, a line at a time. */
export function runRemarks(result: RunResult, wasAgent = false): string[] {
  const { id, template, patch, changed, flagged, branch, merged, kept } = result;
  const refused = onceForEachEntry(result.refused.filter(({ expected }) => !expected));
  const unshown = refused.slice(MOST_HOSTS_SHOWN);
  const kind = unshown.some(({ reason }) => reason) ? "other request" : "other host";
  const flags = flagged.map(({ path, reason }) => `${path} (${reason})`);
  return [
    result.timedOut &&
      `the command ran out of time, and was stopped; to allow more, raise compute.timeoutSeconds of ${result.template}`,
    ...refused.slice(0, MOST_HOSTS_SHOWN).map((host) => refusalLine(host, template)),
    unshown.length > 0 && `the proxy also refused ${count(unshown.length, kind)}`,
    refused.some(({ reason }) => !reason) &&
      `if the work does not need a refused host, name it in expectedRefusals of ${template} to end this advice`,
    kept.length > 0 && `kept ${listed(kept)}`,
    patch && `${count(changed.length, "file")} changed; see \`sandpact review show ${id}\``,
    !patch &&
      wasAgent &&
      result.base !== null &&
      `there is no patch; see \`sandpact review log ${id}\``,
    flags.length > 0 && `flagged for review: ${listed(flags)}`,
    merged ? "the commits are merged" : branch && `the commits are on the branch ${branch}`,
    ...result.errors,
  ].filter((line): line is string => Boolean(line));
}

interface Told extends RefusedHost {
  readonly isOnBothPorts?: boolean;
}

/** One entry allows both 80 and 443, so a host that was refused on both is told of once. */
function onceForEachEntry(refused: readonly RefusedHost[]): Told[] {
  const told = new Map<unknown, Told>();
  for (const each of refused) {
    const isOfHost = !each.reason || each.reason === "setup-host";
    const isWeb = isOfHost && (each.port === 80 || each.port === 443);
    const key = isWeb ? `${each.host} ${each.entry}` : each;
    const other = told.get(key);
    told.set(key, { ...each, isOnBothPorts: other && other.port !== each.port });
  }
  return [...told.values()];
}

function refusalLine(refusal: Told, template: string): string {
  const { host, port, entry, reason, detail, rule, isOnBothPorts } = refusal;
  const site = `${host} on ${isOnBothPorts ? "ports 80 and 443" : `port ${port}`}`;
  const adding = (addition: string, list: string) =>
    `; to allow it, add ${addition} to trustEnvelope.${list} of ${template}, and have \`sandpact gate ${template}\` reviewed`;
  switch (reason) {
    case "request":
      return `the proxy refused ${detail} to ${site}${
        rule
          ? adding(inFlowStyle(rule), "allowedRequests")
          : ": no rule can be advised for it, and the body of the 403 says why it was refused"
      }`;
    case "ruled-host":
      return `the proxy refused ${site}: allowedRequests opens that host only to HTTPS, on the port of its rules`;
    case "setup-host":
      return `the proxy refused ${site}: that host is open only during set-up, so fetch what the work needs in setup.run of ${template}`;
    case "ruled-address":
      return `the proxy refused ${site}: it is an address of a host in allowedRequests; use that host's name`;
    case "other-name":
      return `the proxy refused a connection to ${site} that named ${detail}; connect to each host by its own name`;
    default:
      return entry === null
        ? `the proxy refused ${site}: allowing its name would not be enough. A private address needs an entry of its own, and \`sandpact validate\` refuses one for loopback or for what the policy forbids`
        : `the proxy refused ${site}${adding(`"${entry}"`, "allowedEgressDomains")}`;
  }
}

/** JSON's quotes are YAML's too. */
function inFlowStyle(rule: NonNullable<RefusedHost["rule"]>): string {
  const pairs = Object.entries(rule).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return `{ ${pairs.join(", ")} }`;
}
