import { messageOf } from "../../finding/error.js";
import { quote } from "../../finding/words.js";
import type { BootStatement } from "../../generated/types.js";
import type { EvidenceFolder } from "../../sandbox/proof/evidence-folder.js";
import type { History, PastBoot } from "./history.js";

/** Adds each template's evidence to its history, and gives what could not be used. */
export function readEvidence(
  folder: EvidenceFolder,
  repository: string,
  histories: ReadonlyMap<string, History>,
): string[] {
  return [...histories].flatMap(([id, history]) => {
    const label = folder.labelFor(id);
    try {
      const statement = folder.read(id);
      if (!statement) return [];
      const boot = bootIn(statement);
      if (boot.subject.repository !== repository)
        return `${label} is of another repository, ${quote(boot.subject.repository)}.`;
      history.add("evidence", boot);
      return [];
    } catch (error) {
      history.doubt("evidence", "its evidence is damaged");
      return `${label} is damaged: ${messageOf(error)}.`;
    }
  });
}

function bootIn({ subject, predicate }: BootStatement): PastBoot {
  const { verdict, error, checks, repository, asWritten, builtFrom } = predicate.sandpact;
  const time = Date.parse(predicate.sandpact.time);
  if (Number.isNaN(time)) throw new Error("its time is not a date");
  if (verdict === "held" && (predicate.result === "FAILED" || predicate.failedTests.length > 0))
    throw new Error("its result contradicts its verdict");
  const digest = subject[0]?.digest.sha256;
  return { time, verdict, error, checks, subject: { repository, asWritten, builtFrom, digest } };
}
