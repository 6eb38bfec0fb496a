import { count, listed } from "../finding/words.js";
import type { RefusedHost, RunResult } from "../work.js";

const MOST_HOSTS_SHOWN = 20;

/** What a person must know after a run, a line at a time. */
export function runRemarks(result: RunResult): string[] {
  const { id, refused, patch, changed, flagged, branch, merged } = result;
  const unshown = refused.slice(MOST_HOSTS_SHOWN);
  const kind = unshown.some(({ reason }) => reason) ? "other request" : "other host";
  const flags = flagged.map(({ path, reason }) => `${path} (${reason})`);
  return [
    result.timedOut &&
      `the command ran out of time, and was stopped; to allow more, raise compute.timeoutSeconds of ${result.template}`,
    ...refused.slice(0, MOST_HOSTS_SHOWN).map((host) => refusalLine(host, result.template)),
    unshown.length > 0 && `the proxy also refused ${count(unshown.length, kind)}`,
    patch && `${count(changed.length, "file")} changed; see \`sandpact review show ${id}\``,
    flags.length > 0 && `flagged for review: ${listed(flags)}`,
    merged ? "the commits are merged" : branch && `the commits are on the branch ${branch}`,
    ...result.errors,
  ].filter((line): line is string => Boolean(line));
}

function refusalLine(refusal: RefusedHost, template: string): string {
  const { host, port, entry, reason, detail, rule } = refusal;
  const site = `${host} on port ${port}`;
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
    case "ruled-address":
      return `the proxy refused ${site}: it is an address of a host in allowedRequests; use that host's name`;
    case "other-name":
      return `the proxy refused a connection to ${site} that named ${detail}; connect to each host by its own name`;
    default:
      return entry === null
        ? `the proxy refused ${site}: no entry for it would help, since it leads to a local or private address, or \`sandpact validate\` refuses one`
        : `the proxy refused ${site}${adding(`"${entry}"`, "allowedEgressDomains")}`;
  }
}

/** JSON's quotes are YAML's too. */
function inFlowStyle(rule: NonNullable<RefusedHost["rule"]>): string {
  const pairs = Object.entries(rule).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return `{ ${pairs.join(", ")} }`;
}
