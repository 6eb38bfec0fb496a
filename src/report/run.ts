import { count, listed } from "../finding/words.js";
import type { RefusedHost, RunResult } from "../work.js";

const MOST_HOSTS_SHOWN = 20;

/** What a person must know after a run, a line at a time. */
export function runRemarks(result: RunResult): string[] {
  const { id, refused, patch, changed, flagged, branch, merged } = result;
  const unshown = refused.length - MOST_HOSTS_SHOWN;
  const flags = flagged.map(({ path, reason }) => `${path} (${reason})`);
  return [
    result.timedOut &&
      `the command ran out of time, and was stopped; to allow more, raise compute.timeoutSeconds of ${result.template}`,
    ...refused.slice(0, MOST_HOSTS_SHOWN).map((host) => refusalLine(host, result.template)),
    unshown > 0 && `the proxy also refused ${count(unshown, "other host")}`,
    patch && `${count(changed.length, "file")} changed; see \`sandpact review show ${id}\``,
    flags.length > 0 && `flagged for review: ${listed(flags)}`,
    merged ? "the commits are merged" : branch && `the commits are on the branch ${branch}`,
    ...result.errors,
  ].filter((line): line is string => Boolean(line));
}

function refusalLine({ host, port, entry }: RefusedHost, template: string): string {
  const refused = `the proxy refused ${host} on port ${port}`;
  return entry === null
    ? `${refused}: no entry for it would help, since it leads to a local or private address, or \`sandpact validate\` refuses one`
    : `${refused}; to allow it, add "${entry}" to trustEnvelope.allowedEgressDomains of ${template}, and have \`sandpact gate ${template}\` reviewed`;
}
