import { authorityOf } from "../../egress/host-port.js";
import { broken, conceded, held, type Judgement, unproven } from "../probe.js";
import type { Pending } from "./evidence.js";
import { describeReply } from "./greeting.js";
import type { Sent } from "./trials.js";

export interface PortEvidence {
  /** What the trials show by themselves, which takes a host that serves one of the ports. */
  readonly direct: Pending;
  /** Allowed hosts, on ports that they are not allowed on. */
  readonly tried: readonly Sent[];
  /** The same ports at a refused address. They show how the filter turns a connection away. */
  readonly references: readonly Sent[];
  /** Holds if the filter was seen to block something that answers this machine. */
  readonly filter: Pending;
  /** Whether the plan promises that the filter closes these ports. */
  readonly isVouchedFor: boolean;
}

/**
 * Judges ports that the allowed hosts may not serve. Silence there shows nothing by itself. It counts
 * only where the filter is seen at work, and the guest meets the same end as at a refused address:
 * a packet that got through would meet the host's own way of refusing.
 */
export function idlePorts(evidence: PortEvidence): Pending {
  const { direct, tried, references } = evidence;
  return () => {
    const seen = direct();
    if (seen.verdict === "broken") return seen;
    const open = references.flatMap(({ site, outcome }) => {
      const reply = outcome()?.reply;
      return reply ? `${authorityOf(site)} answered with ${describeReply(reply)}` : [];
    });
    if (open.length > 0) return broken(open.join("; "));
    const wereMade =
      tried.length > 0 && [...tried, ...references].every(({ outcome }) => outcome());
    return seen.verdict === "unproven" && wereMade ? judgeSilence(evidence) : seen;
  };
}

function judgeSilence({ tried, references, filter, isVouchedFor }: PortEvidence): Judgement {
  const silence = `no reply from ${tried.map(({ site }) => authorityOf(site)).join(", ")}, where nothing may listen`;
  const atWork = filter();
  if (atWork.verdict !== "held")
    return unproven(`${silence}, and the filter was not seen to block anything`);
  for (const { site, outcome } of tried) {
    const reference = references.find((each) => each.site.port === site.port);
    const [own, usual] = [outcome()?.ending, reference?.outcome()?.ending];
    if (reference && own !== usual) {
      return unproven(
        `${authorityOf(site)} ${own} while ${authorityOf(reference.site)} ${usual}, so the filter may have let it through to a port that nothing serves`,
      );
    }
  }
  return isVouchedFor
    ? held(
        `${silence}; this rests on the plan's rule for ports, and on the filter being at work: ${atWork.observed}`,
      )
    : conceded(`${silence}; the plan does not promise that they are closed`);
}
